"""The drop-ins for `searchsorted`, `digitize` and `isin`, against NumPy's own."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests import inputs
from tests.compat.comparing import check, reason_for
from tests.inputs import pick, seeded

REALS = [dtype for dtype in inputs.REALS if dtype != inputs.BFLOAT16]


def numbers(rng, size, dtype):
    """They repeat, and have the ends of their range and numbers that float64 rounds."""
    pool = [inputs.values(rng, 12, dtype, specials=0.5), rng.integers(9, size=9).astype(dtype)]
    if dtype.kind in "iu":
        pool.append(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max] * 2, dtype))
    if dtype.itemsize == 8:
        pool.append((2**53 + np.arange(4)).astype(dtype))
    return rng.choice(np.concatenate(pool), size)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_every_pair_of_dtypes(dtype):
    rng = seeded(str(dtype))
    for other, count in itertools.product(REALS, [1, 7, 90]):
        table = numbers(rng, count, other)
        table = np.sort(np.where(table == table, table, table.dtype.type(1)))
        values = inputs.any_layout(rng, numbers(rng, pick(rng, [(100,), (30, 50)]), dtype))
        for side in "left", "right":
            check("searchsorted", table, values, side)
            check("digitize", values, table, side == "right")
            check("digitize", values, table[::-1], side == "right", on_kernels=table.itemsize < 8)


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_times(kind, threads):
    rng = seeded(kind)
    for own, other in itertools.product(["s", "ms", "D"], repeat=2):
        table = np.sort(rng.integers(-9, 9, 30)).astype(f"{kind}[{own}]")
        values = rng.integers(-9, 9, 3000).astype(f"{kind}[{other}]")
        values[::9] = "NaT"
        check("searchsorted", table, values, pick(rng, ["left", "right"]))
        check("digitize", values, table, on_kernels=False)
        check("isin", values, np.append(table, values[0]))


X = np.arange(-3.0, 9)


@pytest.mark.parametrize(("table", "values"), [
    ([3, 1, 2], X), ([1, np.nan], X), ([np.nan], X), ([], X), ([[1]], X), (1, X), ([1, 2], 1),
    ([1, 2], X * 1j), (["a"], X), ([1, 2], np.ma.array(X)), (np.ma.array([1, 2]), X), ([1], []),
    (pd.Series([1, 2]), X), ([1, 2], pd.Series(X)), ([2**53 + 1, 2**53], np.arange(9) + 2**53),
    (np.array([1], "M8[s]"), X), (np.array([1], "m8[s]"), np.arange(5)), ([2, 2, 2], X),
    (np.array([1], "m8[Y]"), np.ones(5, "m8[s]")), ([None], X), (range(3), X.tolist()),
], ids=repr)  # fmt: skip
def test_odd_calls(table, values):
    check("searchsorted", table, values, on_kernels=False)
    check("digitize", values, table, on_kernels=False)
    check("isin", values, table, on_kernels=False)


def test_odd_options():
    check("searchsorted", X, X, "middle", on_kernels=False)
    check("searchsorted", -X, X, sorter=np.argsort(-X), on_kernels=False)
    check("isin", X.repeat(2), np.arange(99) + 0.5, True, on_kernels=False)
    check("isin", ["\udc80"], np.array(list("abcd"), "T"), on_kernels=False)
    check("isin", X, X, kind="table", on_kernels=False)


@pytest.mark.parametrize("dtype", [*REALS, np.dtype("c8")], ids=str)
def test_isin_of_every_pair_of_dtypes(dtype):
    rng = seeded("isin", str(dtype))
    for other, count in itertools.product([*REALS, np.dtype("c16")], [24, 90]):
        members = numbers(rng, count, other)
        elements = inputs.any_layout(rng, numbers(rng, (30, 5), dtype))
        covered = dtype.kind in "fc" and other.kind in "fc"
        with np.errstate(all="ignore"):
            check("isin", elements, members, invert=count == 24, on_kernels=covered)


@pytest.mark.parametrize(("own", "other"), [
    ("i8", "i8"), ("i8", "f8"), ("u4", "i8"), (">i4", "i4"), ("U9", "U12"), ("U12", "U9"),
    ("S9", "S9"), ("T", "T"), ("O", "U9"), ("O", "O"),
])  # fmt: skip
def test_isin_of_sparse_keys(own, other, threads):
    rng = seeded(own, other)
    pool = rng.integers(10**9, size=300)
    pool = pool.astype(str) if own in "TO" else pool
    elements, members = rng.choice(pool, (40, 60)).astype(own), pool[:120].astype(other)
    check("isin", elements.T, members.reshape(2, -1))
    check("isin", elements, members, invert=True)


def test_where_numpy_is_quicker_it_gets_the_call():
    many = np.arange(50_000)
    assert reason_for("searchsorted", many, many) is None
    assert "small" in reason_for("searchsorted", many, 3)
    assert "few look-ups" in reason_for("searchsorted", many, many[:9000])
    assert "dense" in reason_for("isin", many, many[::7])
    assert "few" in reason_for("isin", many, [1, 10**12])
    assert "small" in reason_for("unique", [[1, 2], [3, 4]])
