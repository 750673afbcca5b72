import numpy as np
import pytest
from numpy import inf, nan

import cyops
from tests import inputs
from tests.inputs import seeded
from tests.oracles import assert_close, assert_same_bits

PATTERNS = {
    "random": lambda rng, n: rng.normal(size=n),
    "rising": lambda rng, n: np.arange(n),
    "falling": lambda rng, n: -np.arange(n),
    "equal": lambda rng, n: np.ones(n),
    "two values": lambda rng, n: rng.integers(2, size=n),
    "organ pipe": lambda rng, n: np.minimum(np.arange(n), np.arange(n)[::-1]),
    "powers": lambda rng, n: 2.0 ** (np.arange(n) % 100 - 50),
    "sawtooth": lambda rng, n: np.arange(n) % (n // 4 + 1),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_numpy_agrees(pattern, dtype, threads):
    rng, lengths = seeded("patterns", pattern), [*range(1, 40), 100, 255, 1000, 1001, 30_000]
    segments = [PATTERNS[pattern](rng, n).astype(dtype) for n in lengths]
    values, ids = np.concatenate(segments), np.repeat(range(len(lengths)), lengths)
    for q in 0.5, 0.01, [1, 0, 0.3, 0.3, 0.31], np.linspace(0, 1, 101):
        want = np.stack([np.quantile(each.astype(float), q) for each in segments], -1)
        want = want.astype(np.mean(values).dtype)
        assert_close(cyops.segment_reduce(values, ids, op="quantile", q=q), want)
        assert_close(cyops.segment_reduce(values[::-1], ids[::-1], op="quantile", q=q), want)


@pytest.mark.parametrize("shape", [(3, 400), (400, 3), (2, 400, 50), (80, 400)])
def test_a_vector_of_q_adds_a_first_axis(shape, threads):
    rng, axis = seeded("axes", shape), shape.index(400)
    values, ids = rng.normal(size=shape), rng.integers(4, size=400)
    want = [np.quantile(values.compress(ids == k, axis), [0.9, 0.2], axis) for k in range(4)]
    got = cyops.segment_reduce(values, ids, 4, "quantile", q=[0.9, 0.2], axis=axis)
    assert_close(got, np.stack(want, axis + 1))
    assert cyops.segment_reduce(values, ids, 4, "quantile", q=[], axis=axis).shape[0] == 0


def test_many_small_planes_with_a_fill_value():
    values = seeded("planes").normal(size=(100, 3))
    got = cyops.segment_reduce(values, [0, 0, 0], 2, "quantile", q=[0, 1], axis=1, fill_value=9)
    assert_same_bits(got[..., 0], np.stack([values.min(1), values.max(1)]))
    assert (got[..., 1] == 9).all()


@pytest.mark.parametrize(
    ("values", "q", "options", "want"),
    [
        ([2, inf, 6], [0.5, 0.75, 1], {}, [6, inf, inf]),
        ([-inf, -inf, 6], [0, 0.25, 0.75, 1], {}, [-inf, -inf, -inf, 6]),
        ([-inf, inf], [0, 0.5, 1], {}, [-inf, nan, inf]),
        ([-1.5e308, 1.5e308], [0.5, 0.75], {}, [0, 0.75e308]),
        ([1, -nan, 3], [0, 1], {}, [nan, nan]),
        ([1, -nan, nan, 3], [0, 0.5, 1], {"skipna": True}, [1.0, 2, 3]),
        ([nan, 2], [0.5], {"skipna": True}, [2.0]),
        ([nan], [0.5], {"skipna": True}, [nan]),
        ([nan], [0.5], {"skipna": True, "fill_value": 4}, [4.0]),
        ([-(2**63), 2**63 - 1, 0], [0, 0.5, 1], {}, [-(2.0**63), 0, 2.0**63]),
        (np.uint8([255, 0, 2]).view(bool), [0.25, 1], {}, [0.5, 1]),
    ],
)
def test_examples(values, q, options, want):
    got = cyops.segment_reduce(values, [0] * len(values), op="quantile", q=q, **options)
    assert_same_bits(got[:, 0], np.array(want))


@pytest.mark.parametrize("dtype", inputs.HALVES, ids=str)
def test_every_half_float_has_its_rank(dtype):
    values = inputs.every_bit_pattern(dtype)
    with np.errstate(invalid="ignore"):
        ordered = np.sort(values[~np.isnan(values)].astype(float))
    q = np.arange(len(ordered)) / (len(ordered) - 1)
    got = cyops.segment_reduce(values, offsets=[0, 2**16], op="quantile", q=q, skipna=True)
    assert_close(got[2:-2, 0], ordered[2:-2].astype(dtype))


@pytest.mark.parametrize(
    ("error", "match", "options"),
    [
        (ValueError, "needs q", {"op": "quantile"}),
        (ValueError, "q goes only with op quantile", {"op": "median", "q": 0.5}),
        (ValueError, r"^q = 50, but must be from 0 to 1", {"q": 50}),
        (ValueError, r"^q\[1\] = nan, ", {"q": [0, nan, -1]}),
        (ValueError, r"q has shape \(1, 1\)", {"q": [[0.5]]}),
        (TypeError, "q has dtype complex128", {"q": 1j}),
        (TypeError, "q has dtype <U3", {"q": "0.5"}),
    ],
)
def test_bad_arguments(error, match, options):
    with pytest.raises(error, match=match):
        cyops.segment_reduce([1.0], [0], **{"op": "quantile"} | options)
