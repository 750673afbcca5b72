"""The drop-ins for `np.unique` and its four short forms, against NumPy's own."""

import numpy as np
import pandas as pd
import pytest

from cyops import compat
from tests import inputs
from tests.compat.comparing import check, reason_for
from tests.inputs import pick, seeded
from tests.keys.oracles import TEXT, some_keys

FLAGS = list(np.ndindex(2, 2, 2))
KEYS = [*inputs.NUMBERS, *map(np.dtype, ["M8[s]", "m8[ns]", "S3", "U9", ">i4", ">U2"]), TEXT()]
KEYS.remove(inputs.BFLOAT16)


@pytest.mark.parametrize("dtype", KEYS, ids=str)
def test_unique(dtype):
    rng = seeded(str(dtype))
    for shape in (), (0,), (9,), (30, 7), (6000,):
        if dtype.kind in "cT" or not dtype.isnative:  # NumPy stops at a NUL in StringDType
            keys = rng.integers(9, size=shape) + (
                dtype.kind == "c" and 1j * rng.integers(3, size=shape)
            )
            keys = np.asarray(keys).astype(dtype)
        else:
            keys = some_keys(rng, shape, dtype, 50)
            keys = np.where(keys != keys, np.nan, keys) if dtype.kind == "f" else keys
        for flags in FLAGS:
            check("unique", keys.T, *flags, on_kernels=not (flags[0] and dtype.kind == "b"))


def test_unique_in_any_order():
    assert sorted(compat.unique([3, 1, 3, 2], sorted=False)) == [1, 2, 3]


@pytest.mark.parametrize(("ar", "options"), [
    ([np.nan, 1, np.nan], {"equal_nan": False}), ([np.nan, 1j, complex(1, np.nan)], {}),
    ([[1, 2], [1, 2]], {"axis": 0}), ([1, 1], {"axis": 0}), ([1, 1], {"axis": 1}), ([None, 1], {}),
    (np.ma.array([1, 2], mask=[0, 1]), {}), (np.zeros(2, "i4,f8"), {}), (pd.Series([2, 1, 2]), {}),
    (("b", "a"), {}), (["a", 1], {}), (np.ones(9).view(np.recarray), {}),
], ids=repr)  # fmt: skip
def test_odd_calls_of_unique(ar, options):
    check("unique", ar, False, True, True, on_kernels=False, **options)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="it has no such option")
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i8", "u4", "f4", "c8", "M8[s]", "U3", "S2", "O", ">i4"]
)
def test_an_unsorted_result_has_numpys_order(dtype):
    for size, span in (700, 30), (5000, 30), (5000, 3000):
        keys = seeded(dtype).integers(span, size=size).astype(str if dtype == "O" else dtype)
        check("unique", keys.astype(dtype), sorted=False)


@pytest.mark.parametrize("name", ["unique_values", "unique_counts", "unique_inverse", "unique_all"])
def test_the_short_forms(name):
    keys = seeded(name).integers(-40, 40, (50, 30))
    for given in keys, keys / 2, keys.astype(str), keys.tolist(), pd.Series(keys[0]):
        check(name, given)
    check(name, np.where(keys, keys, np.nan), on_kernels=False)


def rows_of(rng, shape, dtype):
    """Few values for each cell, among them the extremes, and no NaN."""
    if not dtype.isnative:
        return rows_of(rng, shape, dtype.newbyteorder()).astype(dtype)
    pool = (
        inputs.values(rng, 4, dtype, specials=0.5)
        if dtype.kind in "biufc"
        else some_keys(rng, 4, dtype, 4)
    )
    pool = pool[pool == pool]
    return rng.choice(pool, shape) if len(pool) else np.zeros(shape, dtype)


@pytest.mark.parametrize("dtype", KEYS[:-1], ids=str)
def test_rows(dtype):
    rng = seeded("rows", str(dtype))
    for shape in (100, 1), (101, 102), (300, 3), (100, 2, 2), (3000, 9):
        for flags in FLAGS[:: 1 if shape[0] < 1000 else 7]:
            axis = pick(rng, [0, -len(shape), int(min(shape) > 100)])
            keys = pick(rng, [inputs.contiguous, inputs.fortran, inputs.strided])(
                rows_of(rng, shape, dtype)
            )
            check("unique", keys, *flags, axis, on_kernels=np.__version__ != "2.0.0")


@pytest.mark.parametrize("dtype", ["i8", "u8", "i2", "f8", "U20"])
def test_rows_that_are_mostly_distinct(dtype):
    rng = seeded("distinct", dtype)
    for spans in (2**63,) * 3, (9, 2**63, 2**63), (2**31, 3, 2**40, 9), (9,) * 30:
        rows = rng.integers(spans, size=(5000, len(spans))).astype(dtype)
        check("unique", rows, True, False, True, 0)
        check("unique", np.vstack([rows, rows[:9]]), True, False, True, 0)


def test_rows_with_both_zeros_or_with_nan():
    rows = np.tile([[-0.0, 1], [0.0, 1], [0.0, -1], [np.inf, 0], [-np.inf, 0]], (300, 1))
    check("unique", rows, True, False, True, 0)
    check("unique", np.tile(rows, 4), True, False, True, 0)
    assert np.signbit(compat.unique(rows, axis=0)[2, 0])
    check("unique", np.where(rows, rows, np.nan), True, True, True, 0, on_kernels=False)


@pytest.mark.parametrize("flags", FLAGS)
def test_records_and_void_views(flags):
    rng = seeded("records", flags)
    dtype = np.dtype("u1,>i4,f4,U2,?,M8[s],S3", align=flags[0] == 1)
    records = np.zeros((50, 60), dtype)
    for name in dtype.names:
        records[name] = rows_of(rng, records.shape, dtype[name])
    cells = rng.choice(np.array([0, 1, 128, 255], "u1"), (3000, 9))
    for keys in (
        records,
        records.T[::2],
        records[["f2", "f0"]],
        records.view(np.recarray),
        cells.view("V9"),
    ):
        check("unique", keys, *flags)
    check("unique", np.zeros(3, [("a", "i4", 2)]), *flags, on_kernels=False)
    check("unique", np.zeros(3, "O,i4"), *flags, on_kernels=False)


@pytest.mark.parametrize("flags", FLAGS)
def test_objects(flags):
    rng = seeded("objects", flags)
    for pool in (
        ["b", "", "a\0", "a", "é", "\ud800", "😀"],
        [f"k{n}" for n in range(5000)],
        ["a" * 99, "a"],
    ):
        keys = rng.choice(np.array(pool, object), (100, 60))
        check("unique", keys, *flags)
        check("unique", pd.Series(keys[0], dtype=object), *flags)
    for odd in None, 1, np.nan, b"a":
        check("unique", np.array(["a", odd], object), *flags, on_kernels=False)


class Tagged(np.ndarray):
    def __array_finalize__(self, parent):
        self.tag = getattr(parent, "tag", None)

    def describe(self):
        return self.tag


class Caseless(np.ndarray):
    def __ne__(self, other):
        return np.strings.lower(np.asarray(self)) != np.strings.lower(np.asarray(other))


@pytest.mark.parametrize("flags", FLAGS)
def test_subclasses(flags):
    tagged = (seeded().integers(7, size=600)).reshape(-1, 2).view(Tagged)
    tagged.tag = "kept"
    check("unique", tagged, *flags)
    check("unique", tagged * 0.5, *flags)
    check("unique", tagged, *flags, 0, on_kernels=np.__version__ != "2.0.0")
    assert reason_for("unique", np.array(["a", "A"] * 500).view(Caseless), *flags)


@pytest.mark.parametrize("dtype", ["i8", "f4", "M8[s]", "U9"])
def test_keys_that_are_nearly_in_order(dtype):
    rng, ramp = seeded(dtype), np.arange(9000) // 2
    for keys in np.tile(ramp, 2), ramp[::-1], ramp + rng.integers(9, size=9000):
        for flags in FLAGS[4:]:
            check("unique", keys.astype(dtype), *flags, on_kernels=False)
    check("unique", (ramp // 300).astype(dtype), True, True, True)
