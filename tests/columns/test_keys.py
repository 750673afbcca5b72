"""Columns as keys, against a dict of their Python values and against their owners' answers."""

import collections
import datetime
import tracemalloc
import uuid
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import cyops
from tests.columns.holders import (
    HOLDERS,
    KEY_TYPES,
    STRINGS,
    OnlyStream,
    as_items,
    in_chunks,
    some_items,
    some_strings,
)
from tests.conftest import SPLIT_ALL
from tests.inputs import seeded
from tests.oracles import assert_same_bits


def numbered(rows, sort, dropna):
    """The codes, and the distinct rows."""
    distinct = list(dict.fromkeys(row for row in rows if not (dropna and None in row)))
    if sort:
        distinct.sort(key=lambda row: [(1, 0) if key is None else (0, key) for key in row])
    numbers = {row: number for number, row in enumerate(distinct)}
    return [numbers.get(row, -1) for row in rows], distinct


def owners_counts(column):
    """In any order. None for what has no owner, or a type that its owner does not count."""
    if isinstance(column, pl.Series):
        return column.drop_nulls().value_counts()["count"].to_list()
    if isinstance(column, pd.Series):
        # pandas compares Python's strings only up to a NUL.
        return None if "\\x00" in repr(list(column)) else [n for n in column.value_counts() if n]
    if isinstance(column, pa.ChunkedArray) and "view" not in str(column.type):
        column = column.cast(getattr(column.type, "value_type", column.type))
        return pc.value_counts(column.drop_null()).field("counts").to_pylist()
    return None


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", KEY_TYPES, ids=str)
def test_a_column_is_coded_as_its_values_are(kind, holder):
    rng = seeded(f"{kind} {holder}")
    for length, nulls in (300, 0), (300, 0.2), (9, 1), (0, 0), (1, 0):
        items = some_items(rng, kind, length, nulls)
        chunks, rows = in_chunks(rng, items, kind), [(item,) for item in items]
        weights, sort, dropna = rng.random(length), *rng.choice([False, True], 2).tolist()
        want, distinct = numbered(rows, sort, dropna)
        codes, uniques = cyops.factorize(HOLDERS[holder](chunks), sort=sort, dropna=dropna)
        assert codes.tolist() == want
        assert as_items(uniques, kind) == [key for (key,) in distinct]

        found, sums = cyops.value_counts(HOLDERS[holder](chunks), weights, sort=sort, dropna=dropna)
        assert as_items(found, kind) == as_items(uniques, kind)
        assert_same_bits(
            sums,
            cyops.value_counts(
                np.ma.masked_less(codes, 0).astype(float).filled(np.nan), weights, sort=True
            )[1],
        )

        column = HOLDERS[holder](chunks)
        theirs, ours = owners_counts(column), cyops.value_counts(column)[1]
        assert theirs is None or sorted(theirs) == sorted(ours)

        # The uniques serve as categories, and so does a column.
        halves = uniques[::2], HOLDERS[holder](in_chunks(rng, [k for (k,) in distinct[::2]], kind))
        for half in halves:
            again = cyops.factorize(HOLDERS[holder](chunks), categories=half, dropna=dropna)
            assert again[0].tolist() == [-1 if code % 2 else code // 2 for code in want]
            assert as_items(again[1], kind) == as_items(uniques[::2], kind)


@pytest.mark.parametrize("seed", range(40))
def test_several_columns_and_frames(seed):
    rng = seeded(f"frame {seed}")
    kinds = [KEY_TYPES[k] for k in rng.integers(len(KEY_TYPES), size=rng.integers(1, 5))]
    items = [some_items(rng, kind, 500, rng.choice([0, 0.1])) for kind in kinds]
    chunks = {
        f"c{k}": in_chunks(rng, *pair) for k, pair in enumerate(zip(items, kinds, strict=True))
    }
    table = pa.table(chunks)
    forms = [
        lambda: table,
        lambda: OnlyStream(table),
        lambda: tuple(HOLDERS[rng.choice(list(HOLDERS))](each) for each in chunks.values()),
        lambda: pl.DataFrame({name: HOLDERS["polars"](each) for name, each in chunks.items()}),
        lambda: pd.DataFrame({name: HOLDERS["pandas"](each) for name, each in chunks.items()}),
    ]
    for form in forms:
        sort, dropna = rng.choice([False, True], 2).tolist()
        want, distinct = numbered(list(zip(*items, strict=True)), sort, dropna)
        codes, uniques = cyops.factorize(form(), sort=sort, dropna=dropna)
        assert codes.tolist() == want
        assert list(zip(*map(as_items, uniques, kinds), strict=True)) == distinct
        counts = cyops.value_counts(form(), sort=sort, dropna=dropna)[1]
        assert counts.tolist() == [want.count(code) for code in range(len(distinct))]
        assert cyops.factorize(form(), categories=uniques, dropna=dropna)[0].tolist() == want


@pytest.mark.parametrize("strategy", [None, "lookups", "colliding"])
@pytest.mark.parametrize("kind", STRINGS, ids=str)
def test_strings_on_threads(kind, strategy, force, must_take, every_setup):
    rng = seeded(str(kind))
    pool = [None, *some_strings(rng, 700)]
    items = [[pool[k] for k in rng.integers(n, size=20_000)] for n in (len(pool), 9)]
    first, second = (in_chunks(rng, each, pa.string()).cast(kind) for each in items)
    alone = {dropna: numbered(list(zip(items[0])), False, dropna)[0] for dropna in (True, False)}
    both = numbered(list(zip(*items, strict=True)), False, True)[0]
    force(strategy=strategy)
    must_take(strategy or "threads")
    for setup in every_setup():
        for dropna, want in alone.items():
            assert cyops.factorize(first, dropna=dropna)[0].tolist() == want, setup
            counts = cyops.value_counts(first, dropna=dropna)[1]
            assert_same_bits(counts, np.bincount([code for code in want if code >= 0]), setup)
        assert cyops.factorize((first, second))[0].tolist() == both, setup


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_the_direct_table(dtype, threads, force, must_take):
    force(threads, strategy="direct table", grain=SPLIT_ALL)
    must_take("direct table")
    info, rng = np.iinfo(dtype), seeded(dtype)
    keys = rng.integers(max(info.min, -900), min(info.max, 3000), 30_000, dtype, endpoint=True)
    nulls = rng.random(len(keys)) < 0.1
    for column in keys, keys[::-3], pa.array(keys, mask=nulls), pd.Categorical(keys[:50]):
        rows = [(key,) for key in pa.array(column).to_pylist()]
        for dropna in True, False:
            want, distinct = numbered(rows, False, dropna)
            codes, uniques = cyops.factorize(column, dropna=dropna)
            assert (codes.tolist(), list(zip(uniques.tolist()))) == (want, distinct)
            counts = cyops.value_counts(column, dropna=dropna)[1]
            assert_same_bits(counts, np.bincount(codes[codes >= 0]))


def test_the_nulls_of_a_chunked_dictionary_are_no_category():
    column = pa.chunked_array([pa.array(["b", None, "a"]).dictionary_encode()])
    uniques, counts = cyops.value_counts(column)
    assert (uniques.tolist(), counts.tolist(), uniques.dtype) == (["b", "a"], [1, 1], object)


def test_a_dictionary_may_repeat_a_value_or_hold_a_missing_one():
    for values in ["a", None, "a", "b", "unused"], [0.0, np.nan, -0.0, 2.0, 9.0]:
        column = pa.DictionaryArray.from_arrays([3, 2, 1, 0, None], values)
        codes, uniques = cyops.factorize(column)
        assert (codes.tolist(), uniques.tolist()) == ([0, 1, -1, 1, -1], [values[3], values[0]])
        assert cyops.factorize(column, dropna=False)[0].tolist() == [0, 1, 2, 1, 2]


def test_large_ids_do_not_merge():
    ids = [2**53 + 1, 2**53]
    assert cyops.factorize(pd.Categorical.from_codes([0, -1, 1], ids))[0].tolist() == [0, -1, 1]
    for frame in pd.DataFrame, pl.DataFrame, pa.table:
        codes, (found, _) = cyops.factorize(frame({"id": ids, "x": [0.5, 0.5]}))
        assert (codes.tolist(), found.tolist()) == ([0, 1], ids)


SIZES = ["small", "medium", "large"]
WORN = ["large", None, "small", "medium", "large"]


def ordered(codes, categories):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), categories, ordered=True)


@pytest.mark.parametrize("column", [
    pd.Categorical(WORN, ["tiny", *SIZES], ordered=True),
    pl.Series(WORN, dtype=pl.Enum(SIZES)),
    ordered([2, None, 0, 1, 2], SIZES),
    pa.chunked_array([ordered([1, None, 0], SIZES[::2]), ordered([1, 2], SIZES)]),
])  # fmt: skip
def test_ordered_categories_keep_their_order(column):
    codes, uniques = cyops.factorize(column, sort=True, dropna=False)
    assert (codes.tolist(), uniques.tolist()) == ([2, 3, 0, 1, 2], [*SIZES, None])
    assert cyops.value_counts(([0] * 5, column), sort=True)[0][1].tolist() == SIZES


def test_categories_without_one_order():
    unordered = pd.Categorical(WORN, SIZES), pl.Series(WORN, dtype=pl.Categorical)
    for column in unordered:
        assert cyops.factorize(column, sort=True)[1].tolist() == sorted(SIZES)
    at_odds = pa.chunked_array([ordered([0, 1], SIZES), ordered([0], SIZES[::-1])])
    assert cyops.factorize(at_odds)[1].tolist() == SIZES
    with pytest.raises(ValueError, match="order their categories differently"):
        cyops.factorize(at_odds, sort=True)


UTC = pd.date_range("2024-10-26 23:30", periods=4, freq="h", tz="UTC")
ROME = UTC.tz_convert("Europe/Rome")
AWARE = [t.astimezone(zoneinfo.ZoneInfo("Europe/Rome")) for t in UTC.to_pydatetime()]
ZONED_FORMS = [ROME, pd.Categorical(ROME), pa.array(ROME), pl.Series(ROME), AWARE, np.asarray(ROME)]


@pytest.mark.parametrize("keys", ZONED_FORMS, ids=lambda keys: type(keys).__name__)
def test_an_instant_is_found_in_any_zone(keys):
    naive = UTC.tz_localize(None)
    for categories in *ZONED_FORMS, UTC, list(UTC.to_pydatetime()), naive.to_numpy():
        assert cyops.factorize(keys, categories=categories)[0].tolist() == [0, 1, 2, 3]
    for categories in naive, pa.array(naive), list(naive.to_pydatetime()):
        with pytest.raises(TypeError, match="keys holds times with a zone, but categories does"):
            cyops.factorize(keys, categories=categories)
        with pytest.raises(TypeError, match="categories holds times with a zone, but keys does"):
            cyops.factorize(categories, categories=keys)


@pytest.mark.parametrize(
    "keys", [*ZONED_FORMS[:4], pd.Series(ROME, dtype=pd.ArrowDtype(pa.array(ROME).type))]
)
def test_zoned_uniques_are_what_numpy_makes_of_them(keys):
    uniques, want = cyops.factorize(keys)[1], np.asarray(keys)
    assert (uniques.dtype, list(map(str, uniques))) == (want.dtype, list(map(str, want)))


class Opaque:
    """Equal to no other, and so a key only by its identity."""


@pytest.mark.parametrize(("make", "values"), [
    (lambda x: pl.Series(x, dtype=pl.Int128), [2**100, -1]),
    (lambda x: pl.Series(x, dtype=pl.Object), [Opaque(), Opaque()]),
    (lambda x: pa.array([v and v.bytes for v in x], pa.uuid()), [uuid.UUID(int=k) for k in (7, 1)]),
    (lambda x: pa.array(x, pa.time32("s")), [datetime.time(9), datetime.time(1)]),
    (lambda x: pc.run_end_encode(pa.array(["z", *x]))[1:], ["b", "a"]),
    (pd.PeriodIndex, [pd.Period("2020-02"), pd.Period("2020-01")]),
    (pd.IntervalIndex, [pd.Interval(1.0, 2.0), pd.Interval(0.0, 1.0)]),
    (lambda x: pd.arrays.SparseArray([v or 0 for v in x]), [5, 2**60 + 1]),
])  # fmt: skip
def test_other_types_that_python_has_values_for(make, values):
    codes, uniques = cyops.factorize(make([*values, None, values[0]]))
    assert (codes[[0, 1, 3]].tolist(), uniques[:2].tolist()) == ([0, 1, 0], values)


@pytest.mark.parametrize(("column", "title"), [
    (pa.array([[1]]), "list"),
    (pl.Series([[1]]), "large list"),
    (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "map"),
    (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
    (pa.array([1], pa.time64("ns")), "time"),
    (pa.array(pd.period_range("2020", periods=1, freq="M")), "pandas.period"),
    (pa.table({"a": [{"b": 1}]}), "struct"),
    (pl.DataFrame({"a": [{"b": 1}]}), "struct"),
])  # fmt: skip
def test_a_type_that_cannot_be_read_is_named(column, title):
    with pytest.raises(TypeError, match=f"^keys.* has type {title}"):
        cyops.factorize(column)


def test_categories_of_another_family_are_refused():
    for keys, categories in (
        (pa.array(["1"]), [1]),
        ([1], pa.array(["1"])),
        (pa.array(["a"]), [b"a"]),
    ):
        with pytest.raises(TypeError, match="cannot be compared"):
            cyops.factorize(keys, categories=categories)


def test_the_null_of_a_struct_is_one_in_each_column():
    rows = pa.StructArray.from_arrays(
        [pa.array([1, 2, 2, 2]), pa.array(list("abbb"))],
        "nc",
        mask=pa.array([False, False, True, False]),
    )
    codes, (numbers, letters) = cyops.factorize(rows[1:], dropna=False)
    assert (codes.tolist(), numbers.tolist(), letters.tolist()) == (
        [0, 1, 0],
        [2, None],
        ["b", None],
    )


def test_a_tuple_of_scalars_is_a_sequence():
    uniques, counts = cyops.value_counts(("fig", "fig", "yam"))
    assert (uniques.tolist(), counts.tolist()) == (["fig", "yam"], [2, 1])
    assert cyops.factorize((3, None, 3))[0].tolist() == [0, -1, 0]
    assert cyops.factorize((3, 4), categories=(4, 3))[0].tolist() == [1, 0]
    one_entry = cyops.factorize(("yam", 3), categories=(["fig", "yam"], [3, 3]))[0]
    assert (one_entry.shape, one_entry) == ((), 1)


def peak_of(function, *args):
    function(*args)  # which loads the modules
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "form", [list, tuple, collections.deque, pa.array, pl.Series, pd.Series, lambda x: [x]]
)
def test_no_string_is_padded(form):
    keys = form(["a"] * 10_000 + [str(k) for k in range(1000)] + ["x" * 10_000])
    assert peak_of(cyops.value_counts, keys) < 3e6


@pytest.mark.parametrize("several", [False, True])
def test_strings_take_no_memory_for_each_entry(several):
    chunk = pa.array(["fig", None, "a name that is too long for a record"] * 100_000)
    peaks = []
    for chunks in 2, 8:
        column = pa.chunked_array([chunk] * chunks)
        peaks.append(peak_of(cyops.value_counts, (column, column) if several else column))
    assert peaks[1] < peaks[0] + 1e5


def test_a_multi_index_is_a_frame():
    index = pd.MultiIndex.from_arrays([[1.0, np.nan, np.nan], [1, 2, 2]])
    assert cyops.factorize(index)[0].tolist() == [0, -1, -1]
    assert cyops.factorize(index, dropna=False)[0].tolist() == [0, 1, 1]


def test_rows_of_nullable_integers_that_reach_the_top():
    rows = pl.Series([[2**63 - 1, None], [1, 2], [0, 3]], dtype=pl.Array(pl.Int64, 2))
    assert cyops.factorize(rows)[0].tolist() == [[0, -1], [1, 2], [3, 4]]
