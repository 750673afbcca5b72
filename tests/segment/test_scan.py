import numpy as np
import pandas as pd
import pytest
from numpy import nan

import cyops
from tests import inputs
from tests.inputs import any_layout, chance, exactly, pick, seeded
from tests.oracles import assert_close, assert_same_bits
from tests.segment import oracles
from tests.segment.cases import dtypes, make_values, other_axes, random_segments

OPS = ["sum", "prod", "count", "min", "max", "last"]


def check(values, *args, **options):
    """The order is the loop's, so real results have its bits."""
    got, want = (f.segment_scan(values, *args, **options) for f in (cyops, oracles))
    note = inputs.describe(values, *args, **options)
    if want.dtype.kind == "c" or want.dtype == inputs.BFLOAT16:  # NumPy rounds that twice
        assert_close(got, want, note)
    else:
        assert_same_bits(got, want, note, zero_sign=False)


@pytest.mark.parametrize("op", OPS)
def test_random_calls(op, threads):
    rng = seeded("scan", op)
    for _ in range(100):
        (options, shape, _), (before, after) = random_segments(rng), other_axes(rng)
        dtype, specials = pick(rng, dtypes(op)), pick(rng, [0, 0.1])
        values = make_values(rng, op, before + shape + after, dtype, specials)
        values = any_layout(rng, values, inputs.ARRAY_LAYOUTS)
        check(values, op=op, axis=len(before), skipna=chance(rng, 0.5), **options)


@pytest.mark.may_miss("queues", "copies")
@pytest.mark.parametrize("op", OPS)
def test_every_strategy(op, strategy):
    rng = seeded("strategies", op)
    for shape, axis in ((9000,), 0), ((3, 2500), 1), ((2500, 3), 0), ((30, 2100), 0):
        values = make_values(rng, op, shape, pick(rng, inputs.FLOATS), 0.001)
        ids, ignore = inputs.labels(rng, shape[axis], 9, "raise")
        check(values, ids, 9, op, axis=axis, ignore=ignore, skipna=chance(rng, 0.5))


@pytest.mark.parametrize("op", OPS)
def test_long_segments_by_offsets(op, threads):
    values = make_values(seeded("long", op), op, 80_000, np.dtype("f8"))
    check(values, offsets=[*range(2, 1500, 17), 70_000, 79_999], op=op)


def test_pandas_agrees():
    rng = seeded("pandas")
    values, ids = rng.normal(size=3000), rng.integers(40, size=3000)
    inputs.sprinkle(rng, values, [nan], 0.2)
    groups, present = pd.Series(values).groupby(ids), ~np.isnan(values)
    for op in OPS[:2] + OPS[3:5]:
        got = cyops.segment_scan(values, ids, op=op, skipna=True)
        assert_close(got[present], getattr(groups, f"cum{op}")().to_numpy()[present])
    assert_same_bits(cyops.segment_scan(values, ids, op="count"), groups.cumcount().to_numpy() + 1)
    assert_same_bits(
        cyops.segment_scan(values, ids, op="last", skipna=True), groups.ffill().to_numpy()
    )


@pytest.mark.parametrize(
    ("op", "want"),
    [
        ("sum", [0.0, 0, 3, 3]),
        ("prod", [1.0, 1, 3, 3]),
        ("count", [0, 0, 1, 1]),
        ("min", [nan, nan, 3, 3]),
        ("max", [nan, nan, 3, 3]),
        ("last", [nan, nan, 3, 3]),
    ],
)
def test_nothing_so_far(op, want):
    got = cyops.segment_scan([nan, 9, 3, nan], [0, -1, 0, 0], op=op, ignore=-1, skipna=True)
    assert_same_bits(got, np.array(want))


def test_half_floats_do_not_stall():
    assert cyops.segment_scan(np.ones(3000, "f2"), offsets=[0, 3000])[-1] == 3000


def test_bad_arguments():
    with pytest.raises(ValueError, match=f"one of {', '.join(OPS)}, not 'mean'"):
        cyops.segment_scan([1], [0], op="mean")
    with pytest.raises(TypeError, match="complex128, which op 'max'"):
        cyops.segment_scan([1j], [0], op="max")
    with pytest.raises(IndexError, match=exactly("segment_ids[1] = -1 is not in [0, 1)")):
        cyops.segment_scan([1, 2], [0, -1])
