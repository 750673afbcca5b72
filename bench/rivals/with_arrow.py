"""Arrow, on a table that is built beforehand."""

import pyarrow as pa

from ..frames import Table
from ..inputs import Array
from . import Spellings

VERSION = pa.__version__


def _aggregated(values: Array, ids: Array, *ops: str) -> Spellings:
    table = pa.table({"value": values, "id": ids})

    def call() -> object:
        result = table.group_by("id").aggregate([("value", op) for op in ops]).sort_by("id")
        columns = [result[f"value_{op}"].to_numpy() for op in ops]
        return columns if len(ops) > 1 else columns[0]

    return {"group_by": call}


def sorted_max(values: Array, ids: Array, n: int) -> Spellings:
    return _aggregated(values, ids, "max")


def group_stats(values: Array, ids: Array, n: int) -> Spellings:
    return _aggregated(values, ids, "count", "mean", "stddev", "min", "max")


def key_counts(keys: Array) -> Spellings:
    table = pa.table({"key": keys})
    return {
        "value_counts": lambda: table["key"].value_counts().flatten(),
        "group_by": lambda: table.group_by("key").aggregate([([], "count_all")]).columns,
    }


def key_codes(keys: Array) -> Spellings:
    column = pa.array(keys.tolist() if keys.dtype.kind == "U" else keys)
    return {"dictionary_encode": lambda: column.dictionary_encode().indices}


def two_key_mean(keys: Array, years: Array, values: Array) -> Spellings:
    table = pa.table({"key": keys, "year": years, "value": values})
    means = [("value", "mean")]
    return {"group_by": lambda: table.group_by(["key", "year"]).aggregate(means).columns}


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    own, keys = table.as_arrow(), list(table.keys)
    return {"group_by": lambda: own.group_by(keys).aggregate([("value", op)]).columns}
