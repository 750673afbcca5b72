"""DuckDB, on a table of its own that is loaded beforehand."""

import duckdb

from ..frames import Table
from . import Spellings

VERSION = duckdb.__version__


def frame_groups(table: Table, holder: str, op: str) -> Spellings:
    database, keys = duckdb.connect(), ", ".join(table.keys)
    database.execute("SET enable_progress_bar = false")
    categorical = any(key.categorical for key in table.keys.values())
    # Only pandas' categories become an ENUM.
    database.register("given", table.as_pandas() if categorical else table.as_arrow())
    database.execute("CREATE TABLE own AS SELECT * FROM given")
    # A sum of integers has 128 bits, which Arrow would get as decimals.
    result = "sum(value)::BIGINT" if op == "sum" else "avg(value)"
    query = f"SELECT {keys}, {result} FROM own GROUP BY {keys}"
    return {"GROUP BY": lambda: database.sql(query).to_arrow_table().columns}
