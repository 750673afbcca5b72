"""Columns as values, indices and measurements give the bits of the plain array of their values."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cyops
from tests.columns.holders import (
    CATEGORIES,
    HOLDERS,
    INTEGERS,
    NUMBERS,
    TIMES,
    ZONED,
    OnlyStream,
    as_items,
    in_chunks,
    plain_array,
    some_items,
)
from tests.inputs import exactly, seeded
from tests.oracles import assert_same_bits
from tests.processes import output_of

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]
NULLABLE = [lambda x: pd.array(x, "Int64"), pl.Series, pa.array]
BIG = 2**53 + 1


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", [*NUMBERS, *TIMES, CATEGORIES[1]], ids=str)
def test_values(kind, holder):
    rng = seeded(f"{kind} {holder}")
    for length, nulls in (300, 0), (300, 0.2), (70, 1):
        items = some_items(rng, kind, length, nulls, small=True)
        chunks, plain = in_chunks(rng, items, kind), plain_array(items, kind)
        ids = rng.integers(7, size=length)
        for op in "max", "first", "count", "median":
            for skipna in False, True:
                found = cyops.segment_reduce(HOLDERS[holder](chunks), ids, op=op, skipna=skipna)
                want = cyops.segment_reduce(plain, ids, op=op, skipna=skipna)
                if kind in TIMES and op != "count":  # pandas has no days, and its ticks are finer
                    assert op == "median" or as_items(found, kind) == as_items(want, kind)
                else:
                    assert_same_bits(found, want)
        if kind not in TIMES:
            for call in CALLS_ON_VALUES:
                assert_same_bits(call(HOLDERS[holder](chunks), ids), call(plain, ids))


CALLS_ON_VALUES = [
    lambda x, ids: cyops.scatter_add(np.zeros(7), ids, x),
    lambda x, ids: cyops.scatter_add(np.zeros(7), ids, np.ones(len(ids)), scale=x),
    lambda x, ids: cyops.bincount(ids, x),
    lambda x, ids: cyops.value_counts(ids, x)[1],
    lambda x, ids: cyops.segment_scan(x, ids, skipna=True),
    lambda x, ids: cyops.segment_softmax(x, ids),
    lambda x, ids: cyops.bucketize(x, [0, 1, 50, 99]),
    lambda x, ids: np.concatenate(cyops.histogram(x, 5)),
    lambda x, ids: cyops.histogram((x, ids), 3, weights=ids)[0],
    lambda x, ids: cyops.segment_reduce([], np.zeros(0, int), len(ids), "mean", fill_value=x),
]
CALLS_ON_INTEGERS = [
    lambda x: cyops.bincount(x),
    lambda x: cyops.one_hot(x, 100),
    lambda x: cyops.scatter_add(np.zeros(100), x, 1),
    lambda x: cyops.scatter_add(np.zeros((100, 2)), (x, 1), 1),
    lambda x: cyops.scatter_add(np.zeros(1), [0] * 40, np.arange(100), gather=x),
    lambda x: cyops.segment_reduce(np.arange(40), x),
    lambda x: cyops.segment_reduce(np.arange(100), offsets=x),
    lambda x: cyops.segment_sort(x)[0],
    lambda x: cyops.segment_sample(x, 2, seed=0),
    lambda x: cyops.segment_sample(np.arange(101), rows=x, seed=0),
    lambda x: cyops.categorical(np.zeros((40, 9)), seed=x),
    lambda x: cyops.UniformSampler(200).draw(9, exclude=x, seed=0),
    lambda x: cyops.LogUniformSampler(100).probability(x),
    lambda x: cyops.compute_accidental_hits(x, np.arange(50)).ids,
]
CALLS_ON_WEIGHTS = [
    lambda x: cyops.categorical(x, 9, seed=0),
    lambda x: cyops.categorical(np.eye(40), temperature=x, seed=0),
    lambda x: cyops.top_logprobs(x, 3).logprobs,
    lambda x: cyops.UnigramSampler(x).probability(np.arange(40)),
    lambda x: cyops.segment_sample([0, 20, 40], probs=x, seed=0),
    lambda x: cyops.segment_reduce(np.ones(40), [0] * 40, weights=x),
]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", [*INTEGERS, CATEGORIES[1]], ids=str)
def test_indices_and_weights(kind, holder):
    rng = seeded(f"{kind} {holder}")
    items = sorted(some_items(rng, kind, 40, 0, small=True))
    chunks, plain = in_chunks(rng, items, kind), plain_array(items, kind)
    for call in CALLS_ON_INTEGERS + CALLS_ON_WEIGHTS:
        assert_same_bits(call(HOLDERS[holder](chunks)), call(plain))
    items[17] = items[30] = None
    chunks = in_chunks(rng, items, kind)
    for call in CALLS_ON_INTEGERS:
        with pytest.raises(ValueError, match=r"^\w+\[17\] is null, .* ignore"):
            call(HOLDERS[holder](chunks))


def test_chunks_are_joined_on_threads(threads):
    rng = seeded()
    values, nulls = rng.integers(999, size=600_000, dtype="i4"), rng.random(600_000) < 0.1
    whole = pa.array(values, mask=nulls)
    column = pa.chunked_array([whole[:3], whole[3:270_001], whole[270_001:]])
    found = cyops.segment_scan(column, offsets=[0, len(values)], op="last")
    assert_same_bits(found, np.where(nulls, np.nan, values))


@pytest.mark.parametrize("labels", [
    ["a"], pd.Series(["a"]), pd.Categorical(["a"]), pd.Categorical([0.5]), pl.Series(["a", None]),
    pa.array(["a"]).dictionary_encode(),
])  # fmt: skip
def test_other_labels_are_sent_to_factorize(labels):
    with pytest.raises(TypeError, match=r"cyops\.factorize"):
        cyops.one_hot(labels, 1)
    assert cyops.one_hot(cyops.factorize(labels)[0], 1)[0] == 1


def test_integers_never_pass_through_float32():
    column = pl.Series([30001, 30001, None] * 1001, dtype=pl.Int16)
    assert cyops.segment_reduce(column, [0] * 3003, skipna=True).tolist() == [60062002]


@pytest.mark.parametrize("make", NULLABLE)
def test_an_integer_that_would_round_is_refused_or_exact(make):
    for call in CALLS_ON_VALUES[:6]:
        with pytest.raises(ValueError, match=rf"\[1\] = {BIG} would round.*skipna=True.*dtype"):
            call(make([2**60, BIG, None]), [0, 0, 0])
    column = make([BIG, None])
    assert cyops.segment_reduce(column, [0, 0], op="max", skipna=True, dtype=int).tolist() == [BIG]
    assert cyops.segment_reduce(make([2**60, None]), [0, 0], skipna=True).tolist() == [2**60]
    with pytest.raises(TypeError, match=r"updates\[1\] is null"):
        cyops.scatter_add(np.zeros(1, int), [0, 0], column)


@pytest.mark.parametrize("make", NULLABLE)
def test_large_integers_beside_nulls_find_their_bins(make):
    column, edges = make([BIG, None, BIG - 1, BIG]), [0, BIG, np.inf]
    assert cyops.bucketize(column, edges).tolist() == [1, -1, 0, 1]
    assert cyops.histogram(column, edges, weights=[1, 2, 4, 8])[0].tolist() == [4, 9]
    counts, edges = cyops.histogram((column, [[0], [1]]), (1, 2), axis=1)
    assert counts.tolist() == [[[3, 0]], [[0, 3]]]
    assert_same_bits(edges[0], cyops.histogram([BIG, BIG - 1], 1)[1])


EXACT_OPS = "sum", "prod", "count", "min", "max", "first", "last", "argmin", "argmax"


def by_loop(items, members, op, fill):
    """`members` has each entry's position and its place in the items."""
    present = [(items[place], at) for at, place in members if items[place] is not None]
    if not present:
        return fill
    values = [value for value, _ in present]
    if op.startswith("arg"):
        return present[values.index((min if op == "argmin" else max)(values))][1]
    finish = {"sum": sum, "prod": np.prod, "count": len, "min": min, "max": max}
    return finish[op](values) if op in finish else values[-(op == "last")]


@pytest.mark.parametrize("form", ["ids", "keys", "offsets", "gather", "frame", "across"])
def test_an_integer_dtype_leaves_nulls_out_exactly(form):
    rng = seeded(form)
    ids, gather = np.sort(rng.integers(-1, 12, 30)), np.arange(30)
    if form == "gather":
        gather = rng.integers(30, size=30)
    options = {
        "keys": {"segment_ids": (ids, 0), "num_segments": (12, 1), "ignore": (-1, None)},
        "offsets": {"offsets": ids.searchsorted(np.arange(13))},
        "gather": {"offsets": ids.searchsorted(np.arange(13)), "gather": gather},
        "across": {"segment_ids": ids, "num_segments": 12, "ignore": -1, "axis": -1},
    }.get(form, {"segment_ids": ids, "num_segments": 12, "ignore": -1})
    members = [[(at, gather[at]) for at in np.flatnonzero(ids == k)] for k in range(12)]
    for op in EXACT_OPS:
        base = 0 if op == "prod" else BIG
        items = [None if k < 4 else base + int(k) for k in rng.integers(9, size=30)]
        values = pa.chunked_array([items])
        if form in ("frame", "across"):
            rows = (
                {"a": items, "b": items}
                if form == "frame"
                else {str(k): pa.array([x, x], pa.int64()) for k, x in enumerate(items)}
            )
            values = pa.table(rows)
        found, _ = cyops.segment_reduce(
            OnlyStream(values), op=(op, "mean"), skipna=True, dtype=(np.int64, None),
            fill_value=(-7, None), **options,
        )  # fmt: skip
        found = found.T if form == "across" else found
        assert found.reshape(12, -1)[:, -1].tolist() == [
            by_loop(items, each, op, -7) for each in members
        ]


def test_a_bad_id_beside_a_null_is_still_bad():
    with pytest.raises(IndexError, match=exactly("segment_ids[1] = 5 is not in [0, 2)")):
        cyops.segment_reduce(pa.array([1, None]), [0, 5], 2, skipna=True, dtype=int)


def test_ordinary_columns_are_taken():
    flags = pd.Series([True, None, True], dtype="boolean")
    assert cyops.segment_reduce(flags, [0, 0, 0], skipna=True).tolist() == [2]
    times = pd.Series([1, None, 2], dtype="datetime64[ns, Asia/Tokyo]")
    latest = cyops.segment_reduce(times, [0, 0, 0], op="max", skipna=True)
    assert_same_bits(latest, np.array([2], "M8[ns]"))
    assert_same_bits(cyops.scatter_max(np.zeros(1, "M8[ns]"), [0], times[2:]), latest)
    sparse = pd.arrays.SparseArray([BIG, 0]), pd.arrays.SparseArray([np.nan, 1.5])
    assert [cyops.bincount([0, 1], each)[1] for each in sparse] == [0, 1.5]


def test_lists_of_one_length_are_rows():
    rows = pl.Series([[0, 0], [1, 2], None, [3, None]], dtype=pl.Array(pl.Int8, 2))[1:]
    assert cyops.segment_reduce(rows, [0, 0, 0], skipna=True).tolist() == [[4, 2]]


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series, pd.Categorical])
def test_strings_can_be_stored(make):
    assert cyops.scatter_update(np.zeros(2, "U3"), [1, 0], make(["a", "bcd"])).tolist() == [
        "bcd",
        "a",
    ]
    with pytest.raises(ValueError, match="too long"):
        cyops.scatter_update(np.zeros(1, "U1"), [0], make(["ab"]))
    with pytest.raises(TypeError, match=r"updates\[1\] is (None|nan), but must be a string"):
        cyops.scatter_update(np.zeros(2, "U4"), [0, 1], make(["a", None]))


@pytest.mark.parametrize(("column", "title"), [
    (pa.array([decimal.Decimal(1)]), "decimal"),
    (pl.Series([datetime.time(1)]), "time"),
    (pl.Series(["a"]), "string"),
    (pd.period_range("2020", periods=1, freq="M"), "period"),
])  # fmt: skip
def test_a_type_that_is_no_value_is_named(column, title):
    with pytest.raises(TypeError, match=f"values has type {title}"):
        cyops.segment_reduce(column, [0])


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_is_a_matrix(frame):
    def matrix(**columns):
        table = pa.table(columns)
        given = (
            table.to_pandas(types_mapper={pa.int16(): pd.Int16Dtype()}.get)
            if frame is pd.DataFrame
            else frame(table)
        )
        return cyops.segment_reduce(given, np.arange(len(table)), op="last")

    small, single = pa.array([30001, None], pa.int16()), pa.array([0.5, None], pa.float32())
    assert_same_bits(matrix(a=small, b=single), np.array([[30001, 0.5], [np.nan, np.nan]]))
    assert_same_bits(matrix(a=[True], b=[BIG]), np.array([[1, BIG]]))
    with pytest.raises(ValueError, match=rf"values\['a'\]\[0\] = {BIG} would round"):
        matrix(a=[BIG], b=[0.5])
    late, fine = np.array(["9999-12-31"], "M8[ms]"), np.array([1], "M8[ns]")
    with pytest.raises(ValueError, match=r"values\['a'\] holds .* not fit"):
        matrix(a=late, b=fine)
    with pytest.raises(TypeError, match="must have a dtype that holds both"):
        matrix(a=fine, b=[1])
    with pytest.raises(TypeError, match="with a zone"):
        matrix(a=fine, b=pa.array([1], ZONED))
    with pytest.raises(ValueError, match=r"x\[1, 0\] is null"):
        cyops.bincount(
            frame({"a": pd.array([1, None]) if frame is pd.DataFrame else [1, None], "b": [0, 0]})
        )


NEW_YORK = pd.DatetimeIndex(["2024-03-01 23:00", "2024-03-02 01:00"], tz="America/New_York")
DAYS = pd.date_range("2024-03-01", periods=3, tz="America/New_York")


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, list, pd.Categorical])
def test_times_with_a_zone_need_edges_with_one(make):
    naive = DAYS.tz_localize(None)
    for edges in DAYS, DAYS.tz_convert("UTC"), make(DAYS), list(DAYS.to_pydatetime()):
        counts, found = cyops.histogram(make(NEW_YORK), edges)
        assert counts.tolist() == [1, 1]
        assert (found == DAYS.tz_convert(None).to_numpy()).all()
        assert cyops.bucketize(make(NEW_YORK), edges).tolist() == [0, 1]
    for call in cyops.histogram, cyops.bucketize:
        for edges in naive, naive.to_numpy(), list(naive):
            with pytest.raises(TypeError, match="x holds times with a zone"):
                call(make(NEW_YORK), edges)
        with pytest.raises(TypeError, match="holds times with a zone, but x does not"):
            call(naive.to_numpy(), make(DAYS))


def test_a_tuple_of_scalars_is_one_point_only_if_the_bins_say_so():
    assert cyops.histogram((1, 1, 3), [0, 2, 4])[0].tolist() == [2, 1]
    assert cyops.histogram((1, 3), 2, (0, 4))[0].tolist() == [1, 1]
    for bins, ranges in (2, [(0, 4), (0, 4)]), ([[0, 2, 4]] * 2, None), ((2, 2), [(0, 4), None]):
        assert cyops.histogram((1, 3), bins, ranges)[0].tolist() == [[0, 1], [0, 0]]
    assert cyops.histogram((1, 3), (2, 3))[0].shape == (2, 3)


def test_pandas_needs_no_pyarrow_and_cyops_imports_no_holder():
    code = """
import sys, cyops
cyops.value_counts(["a"]), cyops.histogram([1.0]), cyops.segment_reduce([1], [0], skipna=True)
assert not {"pandas", "polars", "pyarrow"} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas as pd
frame = pd.DataFrame({
    "text": ["b", None, "a", "b"],
    "kind": pd.Categorical(["x", "y", "x", "x"]),
    "id": pd.array([2**60 + 1, 1, None, 2**60 + 1]),
    "when": pd.to_datetime([1, 2, 3, 1], utc=True),
})
for dropna in True, False:
    theirs = frame.groupby(list(frame), sort=False, dropna=dropna).size()
    assert cyops.value_counts(frame, dropna=dropna)[1].tolist() == theirs.tolist()
print(cyops.segment_reduce(frame["id"], [0] * 4, skipna=True, dtype=int)[0] - 2**61)
"""
    assert output_of(code) == "3"


def test_a_list_of_columns_is_read_by_the_same_rules():
    short = pl.Series([30001, 30001, None] * 1001, dtype=pl.Int16)
    for rows in [short], ([0] * 3003, short), [[short]]:
        assert cyops.segment_reduce(rows, [0] * 3003, axis=-1, skipna=True).max() == 60062002
    coded = pa.chunked_array([pa.array(["b", None, "a"]).dictionary_encode()])
    assert cyops.factorize([coded, ["a"] * 3])[0].tolist() == [[0, -1, 1], [1, 1, 1]]
    assert cyops.value_counts([pl.Series([BIG, None, BIG - 1])])[1].tolist() == [1, 1]
    assert cyops.histogram([pl.Series(NEW_YORK)] * 2, DAYS)[0].tolist() == [2, 2]
    with pytest.raises(TypeError, match="x holds times with a zone"):
        cyops.histogram([pa.array(NEW_YORK)], DAYS.tz_localize(None))
    with pytest.raises(ValueError, match=r"x\[1\] has shape \(2,\)"):
        cyops.bincount([pa.array([0]), [0, 0]])


def test_a_list_of_large_integers_finds_its_bins():
    for missing in np.nan, None:
        assert cyops.bucketize([BIG, missing], [0, BIG, BIG + 4]).tolist() == [1, -1]
    with pytest.raises(ValueError, match="float64 would round"):
        cyops.bucketize([BIG, 0.5], [0, BIG])
