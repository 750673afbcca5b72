"""The scatters against the reference loop, on generated calls."""

import functools
import itertools

import numpy as np
import pytest

import cyops
from tests import inputs, oracles
from tests.inputs import any_layout, chance, pick, seeded
from tests.oracles import assert_close, assert_same_bits, kind

OPS = [name.removeprefix("scatter_") for name in cyops.__all__ if name.startswith("scatter_")]
TARGET_KINDS = {"sub": "iufc", "div": "fc", "min": "biuf", "max": "biuf"}
UPDATE_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def target_dtypes(op):
    return [t for t in inputs.NUMBERS if kind(t) in TARGET_KINDS.get(op, "biufc")]


def update_dtypes(target):
    return [t for t in inputs.NUMBERS if kind(t) in UPDATE_KINDS[kind(target)]]


def make_values(rng, op, shape, target, dtype, specials=0.0):
    """Return values of the dtype that the op can apply to the target's."""
    if kind(target) in "iu" and dtype != target and op in ("min", "max", "update"):
        return inputs.small_values(rng, shape, dtype)
    if kind(target) in "fc" and kind(dtype) in "biu" and op in ("mul", "div"):
        result = np.ones(shape, dtype)
        inputs.sprinkle(rng, result, [2, 3], 0.1)
        return result
    if kind(target) in "fc" and kind(dtype) in "iu" and target.itemsize == 2:
        return inputs.small_values(rng, shape, dtype)
    if kind(target) == "c" and op in ("mul", "div"):
        specials = 0.0
    return inputs.values(rng, shape, dtype, op in ("mul", "div"), specials)


class Case:
    """A call and its answer, worked out once and replayed under every strategy."""

    def __init__(self, op, target, indices, updates, layout=inputs.contiguous, **options):
        self.op, self.target, self.layout = op, target, layout
        self.args, self.options = (indices, updates), options
        self.want = oracles.scatter(op, target, indices, updates, **options)
        self.note = inputs.describe(op, layout.__name__, target, indices, updates, **options)

    def run(self):
        target = self.layout(self.target)
        assert getattr(cyops, f"scatter_{self.op}")(target, *self.args, **self.options) is target
        return oracles.native(target)

    def check(self):
        products = self.op in ("mul", "div") or "scale" in self.options
        if products and self.want.dtype.kind == "c":
            # Even a complex128 target may take products that were rounded to complex64.
            atol = 1e-3 if "scale" in self.options else 0
            rtol = 1e-4 if atol or self.want.dtype == np.complex64 else 1e-11
            assert_close(self.run(), self.want, self.note, rtol, atol)
        else:
            assert_same_bits(self.run(), self.want, self.note)


def under_every_strategy(build):
    """Turn a generator of cases into a test."""
    cases = functools.cache(lambda op: list(build(op, seeded(build.__name__, op))))

    @pytest.mark.parametrize("op", OPS)
    def test(op, strategy, request):
        if op in ("div", "update"):  # these have no private tables
            request.applymarker(pytest.mark.may_miss("copies"))
        for case in cases(op):
            case.check()

    return test


def random_case(op, rng):
    dtype = pick(rng, target_dtypes(op))
    source = dtype if chance(rng, 0.5) else pick(rng, update_dtypes(dtype))
    before = inputs.small_shape(rng, pick(rng, [0, 0, 0, 1, 2]))
    after = inputs.small_shape(rng, pick(rng, [0, 0, 1, 1, 2]))
    covered = tuple(pick(rng, [1, 2, 5, 11]) for _ in range(pick(rng, [1, 1, 1, 2, 2, 3])))
    shape, mode = inputs.entry_shape(rng), pick(rng, inputs.MODES)
    arrays, ignore = zip(
        *(
            inputs.labels(rng, inputs.shrunk(rng, shape) if chance(rng, 0.3) else shape, n, mode)
            for n in covered
        ),
        strict=True,
    )
    arrays = tuple(any_layout(rng, a, inputs.ARRAY_LAYOUTS) for a in arrays)
    shape = np.broadcast_shapes(*(a.shape for a in arrays))
    bare = len(arrays) == 1 and chance(rng, 0.8)
    specials = pick(rng, [0.0, 0.0, 0.05])
    target = make_values(rng, op, before + covered + after, dtype, dtype, specials)
    options = {"axis": len(before) - pick(rng, [0, target.ndim]), "mode": mode}
    if any(k is not None for k in ignore):
        options["ignore"] = ignore[0] if bare else ignore

    full = before + shape + after
    held = inputs.shrunk(rng, full) if chance(rng, 0.4) else full
    if op in ("add", "sub") and chance(rng, 0.3):
        options["axis"], held = len(before), (*before, 9, *after)
        gather = inputs.indices(rng, shape, 9, pick(rng, inputs.INTEGERS))
        options["gather"] = any_layout(rng, gather)
    if op in ("add", "sub") and chance(rng, 0.3):
        factor = pick(rng, [source, pick(rng, update_dtypes(dtype))])
        # uint64 times a signed integer is a float, which an integer target refuses.
        if (np.zeros(0, source) * np.zeros(0, factor)).dtype in update_dtypes(dtype):
            scale_shape = pick(rng, [(), full, inputs.shrunk(rng, full, keep_rank=True)])
            options["scale"] = any_layout(rng, inputs.values(rng, scale_shape, factor, True))
            specials *= dtype.kind != "c"
    updates = make_values(rng, op, held, dtype, source, specials)
    updates = any_layout(rng, updates, inputs.ARRAY_LAYOUTS)
    layout = inputs.contiguous if chance(rng, 0.5) else pick(rng, inputs.WRITABLE_LAYOUTS)
    return Case(op, target, arrays[0] if bare else arrays, updates, layout, **options)


@under_every_strategy
def test_random_calls(op, rng):
    for _ in range(500 if op in ("add", "sub") else 200):
        yield random_case(op, rng)


@pytest.mark.may_miss("planes", "threads")
@under_every_strategy
def test_every_pair_of_dtypes(op, rng):
    for dtype in target_dtypes(op):
        for source, row in itertools.product(update_dtypes(dtype), [(), (5,)]):
            target = make_values(rng, op, (13, *row), dtype, dtype, 0.05)
            updates = make_values(rng, op, (40, *row), dtype, source, 0.05)
            yield Case(op, target, inputs.indices(rng, 40, 13, pick(rng, ["i4", "i8"])), updates)


@pytest.mark.may_miss("columns", "planes", "copies", "threads")
@under_every_strategy
def test_every_index_dtype_and_mode(op, rng):
    # 300 slots are more than a narrow index can name.
    for dtype, mode, n in itertools.product(inputs.INTEGERS, inputs.MODES, [7, 300]):
        indices, ignore = inputs.labels(rng, (60,), n, mode, dtype)
        target, updates = rng.normal(size=n), rng.normal(size=60)
        yield Case(op, target, indices, updates, mode=mode, ignore=ignore)


@pytest.mark.may_miss("planes", "threads")
@under_every_strategy
def test_sizes_around_block_edges(op, rng):
    for size in inputs.BLOCK_EDGES:
        dtype, n = pick(rng, target_dtypes(op)), pick(rng, [3, 100, 5000])
        mode, row = pick(rng, ["raise", *inputs.MODES]), pick(rng, [(), (), (3,)])
        indices, ignore = inputs.labels(rng, (size,), n, mode, pick(rng, ["i2", "i4", "i8"]))
        target = make_values(rng, op, (n, *row), dtype, dtype)
        updates = make_values(rng, op, (size, *row), dtype, dtype)
        yield Case(op, target, indices, any_layout(rng, updates), mode=mode, ignore=ignore)


@pytest.mark.may_miss("planes")
@under_every_strategy
def test_row_widths(op, rng):
    for width, dtype in itertools.product(inputs.WIDTHS, target_dtypes(op)):
        size = 12 if width > 64 else 70
        target = make_values(rng, op, (9, width), dtype, dtype, 0.02)
        shape = pick(rng, [(size, width)] * 3 + [(size, 1), (width,)])
        updates = make_values(rng, op, shape, dtype, dtype, 0.02)
        yield Case(op, target, inputs.indices(rng, size, 9), updates)


@under_every_strategy
def test_pairs_of_plain_indices(op, rng):
    """A loop of their own takes these, and leaves it for each index that is out of range."""
    kinds = itertools.product(["i4", "i8", "u4", "u8"], inputs.MODES, inputs.WRITABLE_LAYOUTS[:4])
    for index, mode, layout in kinds:
        dtype, size = pick(rng, target_dtypes(op)), pick(rng, [7, 8, 61, 1100])
        pair = [inputs.indices(rng, size, n, index) for n in (5, 9)]
        if mode != "raise":
            inputs.sprinkle(
                rng, pick(rng, pair), [9, np.iinfo(index).max, np.iinfo(index).min], 0.02
            )
        target = make_values(rng, op, pick(rng, [(5, 9), (2, 5, 9)]), dtype, dtype)
        updates = make_values(rng, op, pick(rng, [(size,), (size,), ()]), dtype, dtype)
        options = {"mode": mode, "ignore": pick(rng, [None, None, (None, 2), (4, 9)])}
        yield Case(op, target, tuple(pair), updates, layout, axis=-2, **options)


@pytest.mark.may_miss("planes", "copies")
@under_every_strategy
def test_rows_that_are_prefetched(op, rng):
    for width in [1, 2, 3, 4, 5, 8, 16, 17, 40]:
        dtype = np.dtype(pick(rng, ["f4", "f4", "f8"]))
        n = 1_100_000 // (width * dtype.itemsize)
        target, updates = (make_values(rng, op, (k, width), dtype, dtype, 0.02) for k in (n, 1300))
        yield Case(op, target, inputs.indices(rng, 1300, n, "i2", "zipf"), updates, mode="drop")


@pytest.mark.may_miss("planes", "threads")
@under_every_strategy
def test_python_scalars(op, rng):
    scalars = {"b": [True, False], "i": [True, 1, -3], "u": [1, 3], "f": [True, 1, 3, 0.7]}
    scalars["c"] = [1, 0.7, 0.6 + 0.8j]
    for dtype in target_dtypes(op):
        for scalar, row in itertools.product(scalars[kind(dtype)], [(), (3,)]):
            target = make_values(rng, op, (7, *row), dtype, dtype)
            yield Case(op, target, inputs.indices(rng, 30, 6, pick(rng, inputs.INTEGERS)), scalar)


@pytest.mark.may_miss("copies")
@under_every_strategy
def test_layouts(op, rng):
    for layout, row in itertools.product(inputs.LAYOUTS, [(), (4,)]):
        target, updates = rng.normal(size=(9, *row)), rng.normal(size=(30, *row))
        indices = inputs.indices(rng, 30, 9)
        yield Case(op, target, layout(indices), updates)
        yield Case(op, target, indices, layout(updates))
        if layout in inputs.WRITABLE_LAYOUTS:
            yield Case(op, target, indices, updates, layout)
        if op in ("add", "sub"):
            yield Case(op, target, indices, updates, gather=layout(indices), scale=layout(updates))


@functools.cache
def long_broadcast_cases():
    """Blocks end in the middle of these inputs' axes."""
    rng, cases = seeded("long"), []
    for shape in [(3, 1500), (1500, 3), (17, 19, 13)]:
        i = inputs.indices(rng, shape, 20, "u1")
        j, ignore = inputs.labels(rng, shape[-1:], 30, "wrap")
        target, table = rng.normal(size=(20, 30, 2)), rng.normal(size=(50, 2)).astype("f4")
        gather, scale = inputs.indices(rng, shape, 50, "i2"), rng.normal(size=(*shape[:-1], 1, 1))
        options = {"mode": "wrap", "ignore": (3, ignore)}
        updates = inputs.fortran(rng.normal(size=(*shape, 2)))
        cases.append(Case("add", target, (inputs.fortran(i), j), updates, **options))
        cases.append(Case("sub", target, (i, j), table, gather=gather, scale=scale, **options))
    return cases


@pytest.mark.may_miss("copies", "planes", "threads")
def test_long_broadcast_inputs(strategy):
    for case in long_broadcast_cases():
        case.check()


@pytest.mark.may_miss("columns", "planes", "queues")
@pytest.mark.parametrize("width", inputs.WIDTHS)
def test_gather_and_scale_stand_for_their_temporaries(width, strategy):
    rng = seeded("fused", width)
    size = 30 if width > 64 else 1100
    for dtype in ["f4", "f8", "i4"]:
        target, table = (inputs.values(rng, (n, width), dtype) for n in (40, 25))
        indices, gather = inputs.indices(rng, size, 40), inputs.indices(rng, size, 25)
        for scale in [None, 3, inputs.values(rng, (size, 1), dtype)]:
            want = target.copy()
            np.add.at(want, indices, table[gather] * (1 if scale is None else scale))
            got = cyops.scatter_add(target.copy(), indices, table, gather=gather, scale=scale)
            assert_same_bits(got, want, inputs.describe(table, scale))


@pytest.mark.may_miss("copies")
def test_update_moves_any_fixed_width_dtype(strategy):
    rng = seeded("opaque")
    for dtype, row in itertools.product(inputs.OPAQUE, [(), (3,)]):
        for layout in inputs.WRITABLE_LAYOUTS:
            mode = pick(rng, inputs.MODES)
            indices, ignore = inputs.labels(rng, (25,), 9, mode)
            target = inputs.values(rng, (9, *row), dtype)
            updates = any_layout(rng, inputs.values(rng, pick(rng, [(25, *row), row]), dtype))
            Case("update", target, indices, updates, layout, mode=mode, ignore=ignore).check()


@pytest.mark.may_miss("columns", "planes", "copies")
@pytest.mark.parametrize("pattern", inputs.PATTERNS)
@pytest.mark.parametrize(("n", "size"), [(10, 50_000), (1_500_000, 200_000)])
def test_large_calls_keep_input_order(n, size, pattern, strategy):
    rng = seeded("large", pattern, n)
    indices, updates = inputs.indices(rng, size, n, "i4", pattern), rng.random(size, "f4")
    want = np.zeros(n, "f4")
    np.add.at(want, indices, updates)
    assert_same_bits(cyops.scatter_add(np.zeros(n, "f4"), indices, updates), want)
    last = np.zeros(n, np.int32)
    np.maximum.at(last, indices, np.arange(size, dtype=np.int32))
    assert_same_bits(cyops.scatter_update(np.zeros_like(last), indices, np.arange(size)), last)


@pytest.mark.parametrize("pattern", ["uniform", "sorted", "one slot"])
@pytest.mark.parametrize(("dtype", "width"), [("f4", 1), ("f8", 1), ("f4", 3), ("f2", 3)])
def test_targets_beyond_the_cache_keep_input_order(dtype, width, pattern, force):
    """The sizes make queues of several chunks, in several rounds."""
    rng, n, size = seeded("beyond the cache"), 700_001, 1_200_003
    indices = rng.integers(-5, size + 5, n)
    if pattern == "sorted":
        indices.sort()
    elif pattern == "one slot":
        indices[rng.random(n) < 0.9] = size - 1
    updates, kept = rng.standard_normal((n, width)).astype(dtype), (indices >= 0) & (indices < size)
    want = np.zeros((size, width), dtype)
    for column in range(width):
        np.add.at(want[:, column], indices[kept], updates[kept, column])
    for count, forced in (1, None), (2, None), (5, None), (1, "queues"), (2, "queues"):
        force(count, strategy=forced)
        got = cyops.scatter_add(np.zeros_like(want)[::-1], indices, updates, mode="drop")
        assert_same_bits(got, want)


@pytest.mark.parametrize("index", ["i4", "i8"])
@pytest.mark.parametrize(
    ("covered", "row"), [((10**6,), ()), ((999, 1001), ()), ((333_333,), (3,))]
)
def test_direct_loops_that_prefetch(covered, row, index):
    """They look ahead at indices that are not yet checked."""
    rng = seeded("far", covered, index)
    arrays = tuple(inputs.indices(rng, 3001, n, index) for n in covered)
    inputs.sprinkle(rng, arrays[-1], [-1, np.iinfo(index).max], 0.001)
    updates = rng.normal(size=(3001, *row))
    Case("add", np.zeros(covered + row), arrays, updates, mode="drop").check()


@pytest.mark.parametrize("dtype", inputs.HALVES, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_every_half_float(op, dtype):
    rng, old = seeded(op), inputs.every_bit_pattern(dtype)
    scatter = getattr(cyops, f"scatter_{op}")
    with np.errstate(all="ignore"):
        # Sums and copies of these land on, and just beside, the midpoints between neighbours.
        wide = old.astype("f8")
        middle = (wide + np.roll(wide, 1)) / 2
        near = [middle * (1 + e) for e in (0, 2.0**-22, -(2.0**-22))]
        operands = [old, old[::-1], np.roll(old, 1), rng.permutation(old)]
        operands += [x.astype("f4") for x in near] + [middle, middle - wide]
    for new in operands:
        want = oracles.scatter(op, old[None], 0, new)[0]
        assert_same_bits(scatter(old.copy(), np.arange(old.size), new), want, "flat")
        assert_same_bits(scatter(old.copy()[None], 0, new)[0], want, "one row")
    for wider in ["f4", "f8"]:
        target = np.full((1, old.size), 0.75, wider)
        want = oracles.scatter(op, target, 0, old)
        assert_same_bits(scatter(target, 0, old), want, wider)


@pytest.mark.parametrize("op", OPS)
def test_same_bits_in_every_setup(op, every_setup):
    rng, cases = seeded("setups", op), []
    # Complex products may differ from NumPy's, but not from one setup to the next.
    for dtype, row in itertools.product(target_dtypes(op)[-6:], [(), (19,)]):
        target, updates = (make_values(rng, op, (n, *row), dtype, dtype) for n in (50, 600))
        indices = inputs.indices(rng, 600, 50)
        cases.append((target, indices, updates))
    scatter, first = getattr(cyops, f"scatter_{op}"), {}
    for label in every_setup():
        for k, (target, indices, updates) in enumerate(cases):
            for layout in (inputs.contiguous, inputs.backwards):
                got = scatter(layout(target), layout(indices), layout(updates))
                assert_same_bits(got, first.setdefault(k, got), (label, layout.__name__))
