"""pandas, on a frame that is built beforehand. Its categorical keys need no hashing."""

import pandas as pd

from ..frames import Table
from ..inputs import Array
from . import Spellings

VERSION = pd.__version__


def _grouped(values: Array, ids: Array, n: int, method: str, *args: object) -> Spellings:
    column, keys = pd.Series(values), pd.Categorical.from_codes(ids, range(n))
    return {method: lambda: getattr(column.groupby(keys, observed=False), method)(*args)}


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return _grouped(values, ids, n, "max")


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    column, keys = pd.Series(values), pd.Categorical.from_codes(ids, range(n))

    def call() -> tuple[pd.Series, ...]:
        groups = column.groupby(keys, observed=False)
        return groups.count(), groups.mean(), groups.std(ddof=0), groups.min(), groups.max()

    return {"groupby": call}


def group_argmax(values: Array, ids: Array, n: int) -> Spellings:
    return _grouped(values, ids, n, "idxmax")


def group_median(values: Array, ids: Array, n: int) -> Spellings:
    return _grouped(values, ids, n, "median")


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    return _grouped(values, ids, n, "cumsum")


def key_counts(keys: Array) -> Spellings:
    column = pd.Series(keys)
    return {"value_counts": lambda: ((counts := column.value_counts(sort=False)).index, counts)}


def key_codes(keys: Array) -> Spellings:
    columns = {"factorize": pd.Series(keys)}
    if keys.dtype.kind == "U":
        columns["factorize, of objects"] = pd.Series(keys, dtype=object)
    return {name: lambda c=column: pd.factorize(c)[0] for name, column in columns.items()}


def two_key_mean(keys: Array, years: Array, values: Array) -> Spellings:
    frame = pd.DataFrame({"key": keys, "year": years, "value": values})

    def call() -> list[pd.Series]:
        means = frame.groupby(["key", "year"], sort=False, as_index=False).mean()
        return [means[name] for name in means]

    return {"groupby": call}


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    frame = table.as_pandas()

    def call() -> list[pd.Series]:
        groups = frame.groupby(list(table.keys), sort=False, as_index=False, observed=True).agg(op)
        return [groups[name] for name in groups]

    return {"groupby": call}
