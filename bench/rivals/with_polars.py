"""polars, on a frame that is built beforehand."""

import polars as pl

from ..frames import Table
from ..inputs import Array
from . import Spellings

VERSION = pl.__version__
value = pl.col("value")


def _aggregated(frame: pl.DataFrame, *columns: pl.Expr) -> Spellings:
    named = {str(number): column for number, column in enumerate(columns)}

    def call() -> Array:
        return frame.group_by("id").agg(**named).sort("id").drop("id").to_numpy().T.squeeze()

    return {"group_by": call}


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return _aggregated(pl.DataFrame({"value": values, "id": ids}).set_sorted("id"), value.max())


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    columns = value.count(), value.mean(), value.std(ddof=0), value.min(), value.max()
    return _aggregated(pl.DataFrame({"value": values, "id": ids}), *columns)


def group_median(values: Array, ids: Array, n: int) -> Spellings:
    return _aggregated(pl.DataFrame({"value": values, "id": ids}), value.median())


def group_cumsum(values: Array, ids: Array, n: int) -> Spellings:
    frame = pl.DataFrame({"value": values, "id": ids})
    return {"over": lambda: frame.select(value.cum_sum().over("id")).to_series()}


def key_counts(keys: Array) -> Spellings:
    frame = pl.DataFrame({"key": keys})
    return {
        "group_by": lambda: frame.group_by("key").len().get_columns(),
        "value_counts": lambda: frame["key"].value_counts().get_columns(),
    }


def key_codes(keys: Array) -> Spellings:
    column = pl.Series(keys)
    if keys.dtype.kind != "U":
        return {"rank": lambda: column.rank("dense")}
    return {"Categorical": lambda: column.cast(pl.Categorical).to_physical()}


def two_key_mean(keys: Array, years: Array, values: Array) -> Spellings:
    frame = pl.DataFrame({"key": keys, "year": years, "value": values})
    return {"group_by": lambda: frame.group_by("key", "year").agg(value.mean()).get_columns()}


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    query = table.as_polars().lazy().group_by(list(table.keys)).agg(getattr(value, op)())
    return {
        engine: lambda engine=engine: query.collect(engine=engine).get_columns()
        for engine in ("in-memory", "streaming")
    }
