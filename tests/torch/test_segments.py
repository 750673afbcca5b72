"""segment_reduce, segment_softmax and gather_dot on tensors."""

import numpy as np
import pytest

from tests import inputs
from tests.inputs import seeded
from tests.torch.devices import BF16, check, check_error, cython_only, on_tensors, triton_only

OFFSETS = np.array([2, 2, 5, 48, 49, 49], "i4")


def groupings(rng):
    ids = np.where(rng.random(50) < 0.6, 3, rng.integers(-1, 6, 50))
    return [{"segment_ids": ids, "num_segments": 7, "ignore": -1}, {"offsets": OFFSETS}]


@pytest.mark.parametrize("dtype", ["f4", "f8", BF16, "i8", "u1", "?"])
def test_every_op(dtype):
    rng = seeded(str(dtype))
    values = inputs.small_values(rng, (50, 20), np.dtype(dtype))
    special = inputs.values(rng, (50, 20), np.dtype(dtype), False, 0.02)
    for grouping in groupings(rng):
        check("segment_reduce", values, op=("sum", "mean"), exact=False, **grouping)
        check("segment_reduce", special, op=("argmin", "count", "argmax"), **grouping)
        check("segment_reduce", special, op=("min", "max"), exact=False, **grouping)


@pytest.mark.parametrize(("shape", "axis"), [((50,), 0), ((3, 50), 1), ((2, 50, 3, 4), -3)])
def test_axes_fills_and_dtypes(shape, axis):
    rng = seeded(shape)
    values = inputs.strided(rng.standard_normal(shape, "f4"))
    options = {"op": ("mean", "max"), "fill_value": (7, None), "dtype": (None, np.dtype("f8"))}
    for grouping in groupings(rng):
        check("segment_reduce", values, axis=axis, exact=False, **options, **grouping)


def test_several_keys_and_unknown_sizes():
    rng = seeded("keys")
    values, ids = rng.standard_normal((5, 6, 20), "f4"), rng.integers(4, size=(5, 6))
    check("segment_reduce", values, (ids[:, :1], ids[0]), (None, 5), exact=False)
    check("segment_reduce", values, ids, op="argmax", ignore=3)
    check("segment_reduce", values[:0], ids[:0], 2, ("sum", "max", "argmax"))
    check("segment_reduce", values, ids, 0, mode="drop")
    check("segment_reduce", values, ids, 6, fill_value=values[0, 0], exact=False)


def test_gather_and_scale():
    rng = seeded("gather")
    values, gather = rng.standard_normal((9, 20), "f4"), rng.integers(9, size=50)
    for grouping in groupings(rng):
        scale = rng.standard_normal((50, 1), "f4")
        check("segment_reduce", values, gather=gather, scale=scale, exact=False, **grouping)
        check("segment_reduce", values, op="argmin", gather=gather, **grouping)
    check("segment_reduce", np.full((50, 20), 200, "u1"), offsets=OFFSETS, scale=2)


def test_halves_are_summed_in_float64():
    check("segment_reduce", np.ones(3000, "f2"), offsets=np.array([0, 3000]))


@cython_only
def test_every_other_option_on_the_cpu():
    rng = seeded("others")
    for dtype in np.dtype("f4"), BF16:
        values, ids = inputs.values(rng, (50, 3), dtype, False, 0.1), rng.integers(5, size=50)
        ops = ("prod", "var", "first", "last", "quantile", "median", "logsumexp", "min")
        for skipna in False, True:
            check("segment_reduce", values, ids, 7, ops, q=[0.2, 1], skipna=skipna, ddof=1)
        check("segment_reduce", values, ids, 7, "std", weights=abs(values[:, 0] > 0), fill_value=0)
        check("segment_reduce", values, ids, 7, "max", dtype=np.dtype("f2"), fill_value=-1.5)
        check("segment_reduce", ids, ids, 7, dtype=dtype, scale=0.5)
        check("segment_reduce", values, ids, 7, scale=ids[:, None].astype("u1"))


@triton_only
@pytest.mark.parametrize("options", [{"op": "var"}, {"skipna": True}, {"weights": np.ones(2)}])
def test_what_a_gpu_lacks(options):
    with pytest.raises(NotImplementedError, match="is not implemented on a GPU"):
        on_tensors("segment_reduce", np.ones(2), np.array([0, 1]), **options)


V, IDS = np.ones((3, 2), "f4"), np.array([0, 2, 1])


@pytest.mark.parametrize(
    ("args", "options"),
    [
        ((V, IDS, 2), {}),
        ((V, IDS - 1), {}),
        ((V, IDS, -1), {}),
        ((V, IDS[:2]), {}),
        ((V, IDS, (3,)), {}),
        ((V, (IDS,), (3, 3)), {}),
        ((V,), {}),
        ((V, IDS), {"op": "total"}),
        ((V, IDS), {"op": ("sum", 3)}),
        ((V, IDS), {"op": ("sum", "max"), "fill_value": 0}),
        ((V, IDS), {"op": "max", "scale": 2}),
        ((V, IDS), {"dtype": np.dtype("i4")}),
        ((V, IDS), {"fill_value": np.ones(3)}),
        ((V, IDS), {"gather": IDS + 1}),
        ((V,), {"offsets": IDS}),
        ((V,), {"offsets": np.array([0, 4])}),
        ((V,), {"offsets": IDS[:2], "ignore": 1}),
        ((np.full(3, 2**62), IDS * 0), {}),
        ((np.full(3, 100, "u1"), IDS * 0), {"dtype": np.dtype("u1")}),
    ],
)
def test_errors_of_segment_reduce(args, options):
    check_error("segment_reduce", *args, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8", BF16, "i2"])
@pytest.mark.parametrize("log", [False, True])
def test_softmax(dtype, log):
    rng = seeded(str(dtype))
    scores = (rng.standard_normal((50, 20)) * np.geomspace(0.1, 200, 20)).astype(dtype)
    if dtype != "i2":
        scores[:, 0], scores[7, 1:4], scores[::3, 4] = -np.inf, [-np.inf, np.inf, np.nan], -np.inf
    for grouping in groupings(rng):
        check("segment_softmax", scores, log=log, exact=False, **grouping)


def test_softmax_on_other_axes():
    scores = seeded("axes").standard_normal((4, 3, 5), "f4")
    check("segment_softmax", scores, IDS // 2, axis=1, exact=False)
    check("segment_softmax", scores, IDS - 5, axis=1, mode="drop")
    check("segment_softmax", scores, IDS * 2**42, axis=1)
    check_error("segment_softmax", scores, IDS, 2, axis=1)


@pytest.mark.parametrize(
    ("row", "left", "right"),
    [((20,), "f4", "f4"), ((3, 5), BF16, BF16), ((150,), "f8", "f2"), ((2, 150), "f4", "f4")],
)
@pytest.mark.parametrize("mode", ["drop", "wrap"])
def test_gather_dot(row, left, right, mode):
    rng = seeded(row)
    x, y = rng.random((6, *row)).astype(left), inputs.fortran(rng.random((4, *row)).astype(right))
    i, j = rng.integers(-1, 7, (5, 1)), rng.integers(-1, 5, 3).astype("i2")
    check("gather_dot", x, i, y, j, mode=mode, ignore=2, exact=False)
    check("gather_dot", x[..., :0], i, y[..., :0], j, mode=mode)


@pytest.mark.parametrize(
    "args",
    [
        (V, IDS + 1, V, IDS),
        (V, IDS, V[:2], IDS),
        (V, IDS, V.T, IDS),
        (V, IDS, V, IDS[:2]),
        (IDS[None], 0, V, 0),
    ],
)
def test_errors_of_gather_dot(args):
    check_error("gather_dot", *args)
