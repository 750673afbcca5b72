"""A table for a group-by, first as NumPy arrays and then in the form that each library holds it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from .inputs import Array, Inputs, Rng, labels

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

ZONE = "America/New_York"


@dataclass(frozen=True)
class Key:
    """A key column. Row i holds ``distinct[ids[i]]``."""

    distinct: Array
    ids: Array
    categorical: bool = False


@dataclass(frozen=True)
class Table:
    keys: dict[str, Key]
    values: Array
    nulls: Array | None
    chunks: int

    def as_arrow(self) -> "pa.Table":
        import pyarrow as pa

        columns = {}
        for name, key in self.keys.items():
            zoned = pa.timestamp("us", ZONE) if key.distinct.dtype.kind == "M" else None
            column = pa.DictionaryArray.from_arrays(key.ids, pa.array(key.distinct, zoned))
            columns[name] = column if key.categorical else column.dictionary_decode()
        whole = pa.table(columns | {"value": pa.array(self.values, mask=self.nulls)})
        # Each chunk gets buffers of its own, as the row groups of a file have.
        rows = np.array_split(np.arange(len(whole)), self.chunks)
        return pa.concat_tables([whole.take(part) for part in rows])

    def as_pandas(self) -> "pd.DataFrame":
        return self.as_arrow().to_pandas()

    def as_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.as_arrow()).rechunk()


def _key(rng: Rng, rows: int, form: str, n: int) -> Key:
    match form:
        case "short" | "category":
            distinct = np.array([f"id{k:03}" for k in range(n)])
        case "medium":
            distinct = np.array([f"id{k:010}" for k in range(n)])
        case "long":
            distinct = np.array([f"customer-{k:09}" for k in rng.choice(10**9, n, replace=False)])
        case "hours":
            distinct = np.datetime64("2024-01-01", "us") + np.arange(n).astype("m8[h]")
        case "integers":
            distinct = np.arange(1, n + 1)
        case _:
            raise ValueError(f"unknown form of key {form!r}")
    return Key(distinct, labels(rng, rows, n, dtype="i4"), form == "category")


def group_by(
    rng: Rng,
    rows: int,
    holder: Literal["pandas", "polars", "arrow"],
    op: Literal["sum", "mean"],
    keys: list[tuple[str, int]],
    dtype: str = "f8",
    missing: float = 0,
    chunks: int = 1,
) -> Inputs:
    """Each key has a form and a number of distinct values. cyops reads the `holder`'s columns."""
    columns = {f"key{k}": _key(rng, rows, *key) for k, key in enumerate(keys)}
    values = rng.standard_normal(rows) if dtype == "f8" else labels(rng, rows, 100, dtype=dtype)
    nulls = rng.random(rows) < missing if missing else None
    return {"table": Table(columns, values, nulls, chunks), "holder": holder, "op": op}
