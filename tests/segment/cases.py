"""Generated calls of the segment functions, and their check against the oracle."""

import functools

import numpy as np
import pytest

import cyops
from tests import inputs
from tests.inputs import any_layout, chance, pick, seeded
from tests.oracles import assert_close, assert_same_bits
from tests.segment import oracles

COMPLEX_OPS = ["sum", "prod", "count", "mean"]
EXACT_OPS = ["min", "max", "argmin", "argmax", "first", "last"]
OPS = [*COMPLEX_OPS, "var", "std", *EXACT_OPS, "median", "logsumexp"]
WEIGHTED_OPS = ["sum", "count", "mean", "var", "std"]


def dtypes(op):
    return inputs.NUMBERS if op in COMPLEX_OPS else inputs.REALS


def make_values(rng, op, shape, dtype, specials=0.0):
    if dtype.kind in "iu" and op in ("mean", "var", "std", "median", "logsumexp"):
        return inputs.small_values(rng, shape, dtype)
    if dtype.kind in "iu" and op == "prod":  # test_overflow.py has those that do not fit
        factors = rng.choice([1, -1 if dtype.kind == "i" else 1], shape)
        inputs.sprinkle(rng, factors, [2, 3, 5], min(8 / max(factors.size, 1), 0.5))
        return np.asarray(factors, dtype)
    if dtype.kind in "iu" and op == "sum":
        return inputs.summable(inputs.values(rng, shape, dtype))
    # An infinite part makes NaNs in a complex product or quotient, depending on the formula.
    return inputs.values(rng, shape, dtype, op == "prod", specials * (dtype.kind != "c"))


class Case:
    def __init__(self, *args, **options):
        self.args, self.options = args, options
        self.want = oracles.segment_reduce(*args, **options)

    def check(self, got=None):
        got = cyops.segment_reduce(*self.args, **self.options) if got is None else got
        op, note = self.options["op"], inputs.describe(*self.args, **self.options)
        if op in EXACT_OPS:
            assert_same_bits(got, self.want, note, zero_sign=False)
        elif op == "logsumexp" and got.dtype == np.float32:
            assert_close(got, self.want, note, rtol=2e-6, atol=2e-6)
        elif op == "logsumexp" and got.itemsize == 2:
            assert_close(got, self.want, note, atol=2e-6)
        elif "scale" in self.options and got.dtype.kind == "c":
            assert_close(got, self.want, note, rtol=1e-5, atol=1e-3)
        else:
            assert_close(got, self.want, note)


def on_every_thread_count(build):
    """Turn a generator of cases into a test that works out each answer only once."""
    cases = functools.cache(lambda op: list(build(op, seeded(build.__name__, op))))

    @pytest.mark.parametrize("op", OPS)
    def test(op, threads):
        for case in cases(op):
            case.check()

    return test


def some_offsets(rng, entries, segments):
    """Some segments are empty, and the offsets need not start at 0 or reach the end."""
    offsets = np.sort(rng.integers(entries + 1, size=segments + 1))
    if chance(rng, 0.5):
        offsets[[0, -1]] = 0, entries
    return offsets.astype(pick(rng, [t for t in inputs.INTEGERS if np.iinfo(t).max >= entries]))


def random_segments(rng):
    """Arguments that give segments in any form, and the shapes of the entries and the segments."""
    n, mode = pick(rng, [1, 2, 5, 11]), pick(rng, inputs.MODES)
    shape = inputs.entry_shape(rng) or (1,)
    if chance(rng, 0.3):
        return {"offsets": any_layout(rng, some_offsets(rng, shape[0], n))}, shape[:1], (n,)
    ids, ignore = inputs.labels(rng, shape, n, mode)
    ids = any_layout(rng, ids, inputs.ARRAY_LAYOUTS)
    if chance(rng, 0.2):
        second, _ = inputs.labels(rng, inputs.shrunk(rng, shape), 3, "drop")
        keys = {"segment_ids": (ids, second % 3), "num_segments": (n, 3), "ignore": (ignore, 1)}
        return {**keys, "mode": mode}, shape, (n, 3)
    return {"segment_ids": ids, "num_segments": n, "mode": mode, "ignore": ignore}, shape, (n,)


def other_axes(rng):
    """The shapes before and after the entries. Many small planes are turned into columns."""
    before = (70,) if chance(rng, 0.1) else inputs.small_shape(rng, pick(rng, [0, 0, 0, 1, 2]))
    return before, inputs.small_shape(rng, pick(rng, [0, 0, 1, 1, 2]) if before != (70,) else 0)


def random_case(op, rng):
    dtype, (options, shape, sizes) = pick(rng, dtypes(op)), random_segments(rng)
    before, after = other_axes(rng)
    full = held = before + shape + after
    options |= {"op": op, "skipna": chance(rng, 0.4)}
    options["axis"] = len(before) - pick(rng, [0, len(full)])
    if chance(rng, 0.3):
        options["axis"], held = len(before), (*before, 9, *after)
        gather = inputs.indices(rng, shape, 9, pick(rng, inputs.INTEGERS))
        options["gather"] = any_layout(rng, gather)
    factors = pick(rng, [full, inputs.shrunk(rng, full, keep_rank=True)])
    if op == "sum" and chance(rng, 0.4):
        factor = dtype if dtype.kind in "iu" else pick(rng, [dtype, np.float32, np.float64])
        scale = inputs.values(rng, pick(rng, [(), factors, factors]), factor, True)
        scale = np.asarray(scale % 101) if dtype.kind in "iu" else scale
        options["scale"] = any_layout(rng, scale)
    elif op in WEIGHTED_OPS and chance(rng, 0.3):
        weights = rng.choice([0, 0.5, 1, 3], pick(rng, [shape, factors]))
        options["weights"] = any_layout(rng, weights.astype(pick(rng, inputs.REALS)))
    if op in ("var", "std") and chance(rng, 0.5):
        options["ddof"] = pick(rng, [1, 2])
    elif chance(rng, 0.3) and dtype != inputs.BOOL:
        fill_shape = inputs.shrunk(rng, (*before, *sizes, *after))
        options["fill_value"] = any_layout(rng, inputs.small_values(rng, fill_shape, np.int64))
    elif options.get("mode") == "raise" and len(sizes) == 1 and chance(rng, 0.5):
        del options["num_segments"]
    like = "mean" if "weights" in options else op
    values = make_values(rng, like, held, dtype, pick(rng, [0, 0.03, 0.3]))
    return Case(any_layout(rng, values, inputs.ARRAY_LAYOUTS), **options)
