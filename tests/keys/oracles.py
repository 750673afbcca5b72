"""Keys as Python values, numbered by a dict."""

import numpy as np
import pandas as pd

from tests import inputs
from tests.oracles import assert_same_bits

TEXT = np.dtypes.StringDType
DTYPES = [*inputs.REALS, *map(np.dtype, ["M8[ns]", "m8[D]", "S1", "S8", "S11", "U2", "U3", "U40"])]
DTYPES += [TEXT(), TEXT(na_object=None), TEXT(na_object=np.nan), np.dtype(object)]
MISSING = ("missing",)


def python_values(keys):
    keys = np.asarray(keys).ravel()
    if keys.dtype.kind in "Mm":
        return [MISSING if np.isnat(key) else int(key.astype(np.int64)) for key in keys]
    items = keys.astype(float).tolist() if keys.dtype in inputs.FLOATS else keys.tolist()
    return [MISSING if key is None or key is pd.NA or key != key else key for key in items]


def rows_of(keys):
    return list(zip(*map(python_values, keys if isinstance(keys, tuple) else [keys]), strict=True))


def factorize(keys, sort=False, dropna=True):
    """The codes, and where each code's key first appears."""
    rows, firsts = rows_of(keys), {}
    for position, row in enumerate(rows):
        if not (dropna and MISSING in row):
            firsts.setdefault(row, position)
    order = list(firsts)
    if sort:
        order.sort(key=lambda row: [(1, 0) if key is MISSING else (0, key) for key in row])
    numbers = {row: number for number, row in enumerate(order)}
    codes = np.array([numbers.get(row, -1) for row in rows], np.int64)
    shape = np.shape(keys[0] if isinstance(keys, tuple) else keys)
    return codes.reshape(shape), np.array([firsts[row] for row in order], np.int64)


def assert_uniques(uniques, keys, firsts):
    assert isinstance(uniques, tuple) == isinstance(keys, tuple)
    for got, column in zip(
        *(x if isinstance(x, tuple) else [x] for x in (uniques, keys)), strict=True
    ):
        want = np.asarray(column).ravel()[firsts]
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert python_values(got) == python_values(want)


def assert_factorized(result, keys, **options):
    codes, firsts = factorize(keys, **options)
    assert_same_bits(result[0], codes)
    assert_uniques(result[1], keys, firsts)


def some_keys(rng, shape, dtype, distinct, pattern="uniform"):
    """With the extremes of the dtype, both zeros, missing values and NULs."""
    if dtype.kind in "SUTO":
        longest = {"S": dtype.itemsize, "U": dtype.itemsize // 4}.get(dtype.kind, 40)
        letters = list("ab\0z" if dtype.kind == "S" else "ab\0é")
        pool = ["".join(rng.choice(letters, rng.integers(longest + 1))) for _ in range(distinct)]
        if dtype.kind == "O" or hasattr(dtype, "na_object"):
            pool[1:4] = [None, np.nan, pd.NA] if dtype.kind == "O" else [dtype.na_object]
        pool = np.array(pool, dtype)
    elif dtype.kind == "b":
        pool = np.array([False, True])
    else:
        pool = rng.integers(256, size=(distinct, dtype.itemsize), dtype="u1").view(dtype)[:, 0]
        if dtype in inputs.FLOATS:
            extremes = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]
        else:
            info = np.iinfo(dtype if dtype.kind in "iu" else np.int64)
            extremes = [0, info.min, info.max, info.min + 1]
        pool = np.concatenate(
            [
                np.array(extremes).astype(dtype)
                if dtype.kind != "u"
                else np.array(extremes, dtype),
                pool,
            ]
        )
    return pool[inputs.indices(rng, shape, len(pool), pattern=pattern).ravel()].reshape(shape)
