"""factorize and value_counts against a dict, and against pandas."""

import collections
import datetime
import decimal
import enum
import threading

import numpy as np
import pandas as pd
import pytest

import cyops
import cyops.compat
from tests import inputs, oracles
from tests.inputs import chance, exactly, pick, seeded
from tests.keys.oracles import DTYPES, TEXT, assert_factorized, assert_uniques, factorize, some_keys
from tests.oracles import assert_close, assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the oracle's
SHAPES = [(), (0,), (1,), (10,), (7, 5), (3, 0), (1025,), (5, 41, 31)]


def check(keys, **options):
    codes, firsts = factorize(keys, **options)
    got = cyops.factorize(keys, **options)
    assert_same_bits(got[0], codes)
    assert_uniques(got[1], keys, firsts)
    uniques, counts = cyops.value_counts(keys, **options)
    assert_uniques(uniques, keys, firsts)
    assert_same_bits(counts, np.bincount(codes[codes >= 0]))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype(dtype, way):
    rng = seeded(str(dtype), way)
    for shape in SHAPES:
        keys = some_keys(rng, shape, dtype, pick(rng, [4, 50, 900]), pick(rng, inputs.PATTERNS))
        check(keys, sort=chance(rng, 0.5), dropna=chance(rng, 0.5))


def test_several_keys(way, must_take):
    rng = seeded(way)
    if way == "colliding":
        must_take(way)
    for shape in SHAPES * 3:
        count = pick(rng, [1, 2, 2, 3, 6])
        keys = tuple(some_keys(rng, shape, pick(rng, DTYPES), 5) for _ in range(count))
        check(keys, sort=chance(rng, 0.5), dropna=chance(rng, 0.5))


@pytest.mark.parametrize("dtype", [np.dtype("U9"), TEXT()], ids=str)
def test_strings_whose_hashes_collide(dtype, force, must_take):
    force(strategy="colliding")
    must_take("colliding")
    check(some_keys(seeded(), (3000,), dtype, 99))


@pytest.mark.parametrize("dtype", ["i8", "S9", "T", "O"])
def test_a_table_that_grows(dtype, way):
    numbers = seeded().integers(90_000, size=150_000)
    codes, uniques = cyops.factorize(numbers.astype(dtype))
    want = pd.factorize(numbers)
    assert_same_bits(codes, want[0])
    assert np.array_equal(uniques, want[1].astype(dtype))
    assert_same_bits(cyops.value_counts(numbers.astype(dtype))[1], np.bincount(codes))


@pytest.mark.parametrize("layout", inputs.ARRAY_LAYOUTS)
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "M8[s]", "S3", "U5"])
def test_layouts(layout, dtype):
    keys = layout(some_keys(seeded(dtype), (37, 59), np.dtype(dtype), 30))
    assert_factorized(cyops.factorize(keys), oracles.native(keys))
    assert_factorized(
        cyops.factorize((keys, keys[::-1])), (oracles.native(keys), oracles.native(keys)[::-1])
    )


@pytest.mark.parametrize("dtype", [TEXT(), np.dtype(object)], ids=str)
def test_views_of_keys_without_a_width(dtype):
    keys = some_keys(seeded(), (37, 59), dtype, 30)
    for view in keys.T, keys[::-2, 3:], keys[:, 4], np.broadcast_to(keys[0], (3, 59)):
        check(view, sort=True)


@pytest.mark.parametrize("dtype", [*inputs.INTEGERS, "f4", "f8", "M8[D]"], ids=str)
@pytest.mark.parametrize("dropna", [True, False])
def test_many_numbers_are_sorted(dtype, dropna, must_take):
    must_take("sorting")
    for size, distinct in (1, 1), (9, 1), (6000, 9000):
        keys = some_keys(seeded(size), (size,), np.dtype(dtype), distinct)
        check(keys, sort=True, dropna=dropna)
        check(np.sort(keys[keys == keys]), dropna=dropna)
        check(np.append(np.sort(keys[keys == keys]), keys[:2]), dropna=dropna)


def test_only_missing_keys():
    for keys in np.full(3, np.nan), np.full(3, "NaT", "M8[s]"), np.full(3, None):
        for sort in False, True:
            check(keys, sort=sort)
            check(keys, sort=sort, dropna=False)


@pytest.mark.parametrize("dtype", inputs.NUMBERS, ids=str)
def test_weights_are_bincounts(dtype, way):
    rng = seeded(str(dtype))
    keys = some_keys(rng, (70, 90), np.dtype("f8"), 99)
    codes = factorize(keys, sort=True)[0]
    for shape in keys.shape, (90,), (70, 1), ():
        weights = inputs.any_layout(rng, inputs.small_values(rng, shape, dtype))
        got = cyops.value_counts(keys, weights, sort=True)[1]
        assert_same_bits(got, oracles.bincount(codes, weights, ignore=-1))


def test_the_same_bits_everywhere(every_setup):
    rng = seeded()
    keys, weights = rng.zipf(1.3, 40_000), rng.standard_normal(40_000)
    sums = np.bincount(codes := pd.factorize(keys)[0], weights)
    for setup in every_setup():
        assert_same_bits(cyops.factorize(keys * 0.5)[0], codes, setup)
        assert_same_bits(cyops.factorize((keys, keys % 3))[0], codes, setup)
        assert_same_bits(cyops.value_counts(keys, weights)[1], sums, setup)


def test_zeros_and_nans_do_not_split_a_group():
    codes, _ = cyops.factorize([0.0, -0.0, np.nan, -np.nan, 2], dropna=False)
    assert codes.tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("dtype", inputs.HALVES, ids=str)
def test_every_half(dtype):
    check(inputs.every_bit_pattern(dtype), dropna=False, sort=True)


def test_a_lone_negative_zero_keeps_its_sign():
    for sort in False, True:
        assert np.signbit(cyops.value_counts([-0.0, 1, -0.0], sort=sort)[0][0])


def test_any_byte_is_true():
    codes, uniques = cyops.factorize(np.array([255, 0, 1, 2], "u1").view(bool), sort=True)
    assert (codes.tolist(), uniques.tolist()) == ([1, 0, 1, 1], [False, True])


def test_a_combined_key_cannot_overflow():
    keys = tuple(np.append(np.arange(8192), 4096 * (k == 0)) for k in range(5))
    assert_same_bits(cyops.factorize(keys)[0], np.arange(8193))
    assert cyops.factorize((np.arange(9) % 2,) * 200)[0].max() == 1


def test_strings_are_compared_past_a_nul():
    for dtype in "S", "U", "T", "O":
        codes, _ = cyops.factorize(np.array(["a\0c", "a", "a\0b", "a\0c"], dtype), sort=True)
        assert codes.tolist() == [2, 0, 1, 2]


def test_very_long_strings(way):
    keys = np.array(["a" * 20_000 + end for end in "xyxz"] * 3)
    for dtype in keys.dtype, TEXT():
        assert cyops.factorize(keys.astype(dtype))[0].tolist() == [0, 1, 0, 2] * 3


def test_a_null_that_stands_for_a_string():
    keys = np.array(["a", "?", "a"], TEXT(na_object="?"))
    assert cyops.factorize(keys, sort=True)[0].tolist() == [1, 0, 1]
    assert cyops.factorize(np.append(np.empty(2, TEXT()), ""))[0].tolist() == [0, 0, 0]


def test_objects():
    missing = [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.float32("nan")]
    missing.append(decimal.Decimal("NaN"))
    present = [-1, -2, (1, 2), "1", b"2", 1, 2**70, datetime.date(2020, 1, 1), frozenset()]
    keys = np.fromiter([*missing, *present, 1.0, (1, 2)], object)
    codes, uniques = cyops.factorize(keys)
    assert codes.tolist() == [-1] * 7 + [*range(9), 5, 2]
    assert uniques.tolist() == present
    assert cyops.value_counts(keys, dropna=False)[1][0] == 7


@pytest.mark.parametrize("keys", [
    pd.Series(["b", None, "a", "b"]),
    pd.Series(["b", None, "a", "b"], dtype="string"),
    pd.Series(["b", None, "a", "b"], dtype="category"),
    pd.Series([7, None, 3, 7], dtype="Int8"),
    pd.Series([2**60 + 1, None, 2**60, 2**60 + 1], dtype="Int64"),
    pd.Series([True, None, False, True], dtype="boolean"),
    pd.Series(pd.to_datetime(["2021", None, "2020", "2021"], utc=True)),
    ["nan", np.nan, "a", "nan"],
    [2**60 + 1, np.nan, 2**60, 2**60 + 1],
    [2**63 + 1, np.nan, -1, 2**63 + 1],
    collections.deque([2**60 + 1, np.nan, 2**60, 2**60 + 1]),
    ["a\0", np.nan, "a", "a\0"],
    ["b", pd.NA, "a", "b"],
])  # fmt: skip
def test_what_numpy_would_merge(keys):
    assert cyops.factorize(keys, sort=True)[0].tolist() == [1, -1, 0, 1]


def test_strings_that_numpy_would_change():
    colour = enum.Enum("Colour", {"RED": "red", "BLUE": "blue"}, type=str)
    for keys in list(colour), ["a", "a\0"], [b"a", b"a\0"], ["a", b"a"]:
        assert cyops.factorize(keys)[1].tolist() == keys


def test_strings_of_no_width():
    for dtype, empty in ("S0", b""), ("U0", ""):
        assert [each.tolist() for each in cyops.value_counts(np.ndarray(3, dtype))] == [
            [empty],
            [3],
        ]


def test_a_group_by_as_pandas_does_it():
    rng = seeded()
    frame = pd.DataFrame({
        "city": rng.choice(np.array(["Oslo", "Lima", None]), 5000),
        "day": rng.choice(np.array(["2020", "2021", "NaT"], "M8[s]"), 5000),
        "value": rng.random(5000),
    })  # fmt: skip
    for dropna in True, False:
        want = frame.groupby(["city", "day"], dropna=dropna)["value"].mean()
        codes, _ = cyops.factorize((frame.city, frame.day), sort=True, dropna=dropna)
        assert_close(cyops.segment_reduce(frame.value, codes, op="mean", ignore=-1), want.values)


@pytest.mark.parametrize("function", [cyops.factorize, cyops.value_counts])
def test_errors(function):
    with pytest.raises(TypeError, match=r"keys\[1\]\[0, 1\] is a list, which cannot be a key"):
        function(([[1, 2]], np.fromiter([1, []], object)[None]))
    with pytest.raises(TypeError, match="keys cannot be sorted, so pass sort=False: '<' not"):
        function(["a", 1], sort=True)
    for dtype in "c8", "V4", "i4,i4", *["g"] * (np.dtype("g").itemsize > 8):
        with pytest.raises(TypeError, match="keys has dtype"):
            function(np.zeros(2, dtype))
    with pytest.raises(TypeError, match="keys is a generator, but must be an array or a list"):
        function(key for key in [1, 2])
    with pytest.raises(TypeError, match="masked array"):
        function(np.ma.array([1], mask=[True]))
    with pytest.raises(ValueError, match="empty tuple"):
        function(())
    message = "keys[1] has shape (1,), but must have that of keys[0], (2,)"
    with pytest.raises(ValueError, match=exactly(message)):
        function(([1, 2], [1]))


def test_bad_weights():
    with pytest.raises(ValueError, match=r"weights has shape \(3,\), but must broadcast to \(2,\)"):
        cyops.value_counts([1, 2], [1, 2, 3])
    with pytest.raises(TypeError, match="weights has dtype <U1"):
        cyops.value_counts([1], ["a"])


def test_too_many_codes_are_refused():
    with pytest.raises(MemoryError, match="keys has shape"):
        cyops.factorize(np.broadcast_to(1, 2**50))


@pytest.mark.racy
def test_keys_that_another_thread_rewrites(force):
    force(3, grain=1)
    keys, done = np.arange(60_000), threading.Event()

    def rewrite():
        while not done.is_set():
            np.add(keys, 1, out=keys)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(5):
            codes, (uniques, _) = cyops.factorize((keys, keys), sort=True)
            assert 0 <= codes.min() <= codes.max() < len(uniques)
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize("dtype", ["i2", "u8", "f4", "M8[s]"])
@pytest.mark.parametrize("size", [5000, 300_000])
def test_keys_that_are_in_order_or_only_seem_so(dtype, size):
    rng = seeded("ordered", dtype, size)
    for distinct, spoilt in (9, False), (30_000, False), (9, True), (30_000, True):
        keys = np.sort(rng.integers(distinct, size=size)).astype(dtype)
        keys[size - 2] = keys[0 if spoilt else size - 2]
        want = np.unique(keys, True, True, True)
        for got, wanted in zip(cyops.compat.unique(keys, True, True, True), want, strict=True):
            assert_same_bits(got, wanted)
        for sort in False, True:  # the order of first appearance is the sorted one too
            assert_same_bits(cyops.factorize(keys, sort=sort)[0], want[2])
            assert_same_bits(cyops.value_counts(keys, sort=sort)[1], want[3])


def test_counts_of_keys_that_go_on_appearing(way):
    keys = (seeded("late").random(400_000) * np.linspace(5, 3000, 400_000)).astype(int) * 7919**3
    uniques, counts = cyops.value_counts(keys)
    want = collections.Counter(keys.tolist())
    assert (uniques.tolist(), counts.tolist()) == (list(want), list(want.values()))


@pytest.mark.parametrize("odd", ["", "b\0", "\0a", "\U0001f600", "b" * 65])
def test_variable_width_text_sorts_as_python_does(odd):
    words = ["b", odd, "\uffff", "b ", "a", "\xe9", "b"]
    uniques, _ = cyops.value_counts(np.array(words, "T"), sort=True)
    assert uniques.tolist() == sorted(set(words))


@pytest.mark.parametrize("common", [0.0, 7.0, np.nan])
def test_sorted_counts_of_mostly_one_value(common):
    keys = np.where(np.arange(30_000) % 11, common, np.arange(30_000) % 500)
    got, want = cyops.value_counts(keys, sort=True, dropna=False), np.unique_counts(keys)
    present = ~np.isnan(want.values)
    assert np.array_equal(got[0][: present.sum()], want.values[present])
    assert np.array_equal(got[1][: present.sum()], want.counts[present])
    assert got[1].sum() == len(keys)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i4", "u8", "f4", "f8", "M8[s]"])
@pytest.mark.parametrize(("distinct", "common"), [(3, 0), (60, 0), (3000, 0.85), (3000, 0.97)])
def test_counts_of_keys_that_repeat(dtype, distinct, common):
    rng = seeded("repeats", dtype, distinct, common)
    for layout, sort in (inputs.contiguous, True), (inputs.backwards, False), (np.transpose, False):
        keys = some_keys(rng, (9000,), np.dtype(dtype), distinct)
        keys[rng.random(9000) < common] = keys[-1]
        keys = layout(keys.reshape(90, 100) if layout is np.transpose else keys)
        check(keys, sort=sort, dropna=chance(rng, 0.5))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", ">i2"])
@pytest.mark.parametrize("count", [256, 1025, 150_000])
def test_counts_of_every_narrow_pattern(dtype, count):
    rng = seeded("narrow", dtype, count)
    keys = rng.integers(256, size=2 * count, dtype="u1").view(dtype)[:count]
    for given in keys, np.sort(keys)[::-1], np.where(np.arange(count) < 2000, keys[0], keys):
        plain = given.view("u1") != 0 if dtype == "?" else given
        values, firsts, counts = np.unique(plain, return_index=True, return_counts=True)
        for sort, order in (True, slice(None)), (False, firsts.argsort()):
            got = cyops.value_counts(given, sort=sort)
            assert np.array_equal(got[0], values[order])
            assert_same_bits(got[1], counts[order])


@pytest.mark.parametrize("start", [0, 700, 8000])
def test_counts_of_keys_that_stop_repeating(start):
    keys = seeded("stop", start).integers(2**40, size=30_000)
    keys[:start] %= 3
    check(keys, sort=False)
    check(keys, sort=True)


@pytest.mark.parametrize("dropna", [False, True])
@pytest.mark.parametrize(
    "common", [[7], np.array([-3, 9], "i4"), [0.0, np.nan], np.array([5, "NaT"], "M8[s]")], ids=str
)
def test_sorted_counts_of_common_keys_among_many_rare_ones(common, dropna):
    rng = seeded("rare", dropna)
    keys = rng.choice(common, 60_000)
    keys[::20] = rng.integers(-2000, 2000, len(keys[::20])).astype(keys.dtype)
    check(keys, sort=True, dropna=dropna)


@pytest.mark.parametrize("dropna", [False, True])
def test_counts_of_mostly_distinct_numbers(dropna):
    keys = seeded("distinct").integers(150_000, size=40_000) / 7
    keys[[5, 9000, 20_000, 39_999]] = -0.0, np.nan, 0.0, -np.nan
    check(keys, sort=False, dropna=dropna)
    check(keys.astype("f4")[::-1], sort=False, dropna=dropna)


@pytest.mark.parametrize("dtype", ["U7", "S7"])
def test_text_that_comes_in_runs_is_sorted(dtype):
    check(np.arange(0, 30_000, 7).repeat(2).astype(dtype), sort=True)


def test_more_keys_than_the_cache_holds(force, must_take):
    must_take("lookups")
    keys = seeded("far").integers(900_000, size=1_600_000) * 977
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    order = firsts.argsort()
    for count in 1, 3:
        force(count)
        codes, uniques = cyops.factorize(keys)
        assert_same_bits(uniques, keys[firsts[order]])
        assert_same_bits(uniques[codes], keys)
        assert_same_bits(cyops.value_counts(keys)[1], counts[order])


@pytest.mark.parametrize("distinct", [5, 10**6])
@pytest.mark.parametrize("first", [0.0, -0.0])
def test_the_first_zero_stands_for_both_in_any_layout(distinct, first):
    keys = seeded("zeros").integers(1, distinct, (1100, 1000)).astype(float)
    keys[0, 5], keys[1, 0], keys[7:, 0] = first, -first, -first
    for given in keys, np.asfortranarray(keys):
        assert_same_bits(cyops.value_counts(given, sort=True)[0][:1], np.array([first]))


@pytest.mark.parametrize("dtype", ["i8", "f8", "U2"])
def test_33_axes(dtype):
    keys = (np.arange(300_000) % 7).astype(dtype).reshape(3, 1000, 100, *[1] * 30)
    for given, sort in (keys, False), (keys.T, True):
        assert cyops.value_counts(given, sort=sort)[1].sum() == keys.size
        assert cyops.value_counts(given, given == given, sort=sort)[1].sum() == keys.size
        codes, uniques = cyops.factorize(given, sort=sort)
        assert (uniques[codes] == given).all()
    if dtype == "i8":
        assert cyops.bincount(keys).tolist() == np.bincount(keys.ravel()).tolist()
