"""One random call of each family, and its answer from NumPy's own loops.

A case takes a generator and the most elements that an array may have. It returns the call, a check
of its result, and a description. To cover a new function, add one to `CASES`.
"""

import math

import numpy as np

import cyops
from tests import inputs, laws, oracles
from tests.differential.draws import ids, laid_out, row, size
from tests.inputs import chance, describe, pick
from tests.oracles import assert_close, assert_same_bits, resolve
from tests.segment.oracles import reduced_dtype

DTYPES = ["f4", "f4", "f8", "f8", "f2", "i1", "i4", "i8", "u8"]
AT = {**oracles.UFUNCS, "min": np.minimum, "max": np.maximum}


def _apply(op, cells, slots, values):
    """The loop over rows of `cells`. `ufunc.at` is quick only on vectors."""
    keep = slots >= 0
    flat = (slots[keep, None] * cells.shape[1] + np.arange(cells.shape[1])).ravel()
    if op == "update":
        cells.reshape(-1)[flat] = values[keep].ravel()
    else:
        AT[op].at(cells.reshape(-1), flat, values[keep].ravel())
    return cells


def _shapes(rng, most):
    """The axes before and after the indexed ones, and the numbers of entries and of slots."""
    before, after = (row(rng), ()) if chance(rng, 0.15) else ((), row(rng))
    room = max(most // math.prod(before + after), 1)
    return before, after, size(rng, room), size(rng, 2 * room)


def _as_rows(array, before, count):
    return array.reshape(math.prod(before), count, -1).swapaxes(0, 1).reshape(count, -1)


def _from_rows(rows, before, shape):
    return rows.reshape(len(rows), math.prod(before), -1).swapaxes(0, 1).reshape(shape)


def scatter(rng, most):
    op, mode = pick(rng, ["add", "add", "update", *AT]), pick(rng, inputs.MODES + ["raise"] * 2)
    dtype = pick(rng, DTYPES[:5] if op == "div" else DTYPES)
    before, after, count, n = _shapes(rng, most)
    sizes = (math.isqrt(n),) * 2 if chance(rng, 0.25) else (n,)
    arrays, ignore = zip(*(ids(rng, count, length, mode) for length in sizes), strict=True)
    each = [resolve(*axis, mode, k) for *axis, k in zip(arrays, sizes, ignore, strict=True)]
    slots = np.where(np.min(each, 0) < 0, -1, np.ravel_multi_index(each, sizes, "clip"))
    target = inputs.values(rng, before + sizes + after, dtype)
    source = pick(rng, ["f4", "f8"]) if dtype[0] == "f" and chance(rng, 0.2) else dtype
    updates = full = inputs.values(rng, (*before, count, *after), source, op in ("mul", "div"))
    options = {"axis": len(before), "mode": mode, "ignore": ignore}
    if chance(rng, 0.15):
        updates = np.array(updates.flat[0])
        full = np.broadcast_to(updates, full.shape)
    elif op in ("add", "sub") and chance(rng, 0.3):
        options["gather"] = rng.integers(count, size=count)
        shape = (*[1] * len(before), count, *[1] * len(after))
        options["scale"] = inputs.values(rng, shape, source, factors=True)
        full = updates.take(options["gather"], len(before)) * options["scale"]
    cells = _as_rows(target, before, math.prod(sizes)).copy()
    want = _from_rows(_apply(op, cells, slots, _as_rows(full, before, count)), before, target.shape)
    args = tuple(laid_out(rng, a) for a in arrays), laid_out(rng, updates)
    layout = pick(rng, inputs.WRITABLE_LAYOUTS) if chance(rng, 0.3) else inputs.contiguous

    def call():
        return oracles.native(getattr(cyops, f"scatter_{op}")(layout(target), *args, **options))

    def check(got):  # NumPy does not say which zero wins a tie
        assert_same_bits(got, want, zero_sign=op not in ("min", "max"))

    return call, check, describe(op, layout.__name__, target, *args, **options)


def bincount(rng, most):
    rows = size(rng, most // 4) if chance(rng, 0.3) else 1
    count, n = size(rng, most // rows), size(rng, 4 * most // rows)
    x, ignore = ids(rng, (rows, count), n)
    weights = inputs.values(rng, x.shape, pick(rng, DTYPES)) if chance(rng, 0.4) else None
    weights = weights if weights is None else inputs.summable(weights)
    length = pick(rng, [n, max(n // 2, 1), None])
    options = {"minlength": length, "maxlength": length, "ignore": ignore}
    options["axis"] = None if rows == 1 else pick(rng, [0, 1])
    length = length or int(x[x != ignore].max(initial=0)) + (x != ignore).any()
    slots = resolve(x, length, "drop", ignore)
    slots = np.where(slots < 0, -1, slots + length * np.arange(rows)[:, None]).ravel()
    amounts = np.ones(x.shape, int) if weights is None else weights
    amounts = amounts.astype(oracles.accumulator(amounts.dtype)).reshape(-1, 1)
    want = _apply("add", np.zeros((rows * length, 1), amounts.dtype), slots, amounts)
    want = want.ravel() if rows == 1 else want.reshape(rows, length)
    if options["axis"] == 0:
        x, weights, want = x.T, weights if weights is None else weights.T, want.T
    args = laid_out(rng, x), weights if weights is None else laid_out(rng, weights)
    return (
        lambda: cyops.bincount(*args, **options),
        lambda got: assert_close(got, want, atol=1e-7),
        describe("bincount", *args, **options),
    )


def _by_rank(rows, slots, n, share):
    """Each column sorted by slot and then by value, and read at that share of each segment."""
    counts = np.bincount(slots + 1, minlength=n + 1)
    ranks = (counts.cumsum() - counts + share * (counts - 1))[1:].clip(0, len(rows) - 1)
    ordered = np.stack([column[np.lexsort((column, slots))] for column in rows.T], 1)
    middle = (ordered[np.floor(ranks).astype(int)] + ordered[np.ceil(ranks).astype(int)]) / 2
    return np.where(counts[1:, None], middle, np.nan)


def _running_sums(rows, slots):
    order = np.argsort(slots, kind="stable")
    sums = np.concatenate([rows[:1] * 0, rows[order].cumsum(0)])
    within = sums[1:] - sums[slots[order].searchsorted(slots[order])]
    return np.where(slots[:, None] < 0, 0, within[np.argsort(order)])


def _segment_answer(op, rows, slots, n):
    def total(values, how="add", start=0.0):
        return _apply(how, np.full((n, values.shape[1]), start), slots, values)

    counts, peaks = total(np.ones_like(rows)), total(rows, "max", -np.inf)
    means, exps = total(rows) / counts, np.exp(rows - peaks[slots])
    places = np.where(rows == peaks[slots], np.arange(len(rows))[:, None], np.inf)
    return {
        "sum": lambda: total(rows),
        "count": lambda: counts,
        "mean": lambda: means,
        "var": lambda: total((rows - means[slots]) ** 2) / counts,
        "max": lambda: peaks,
        "min": lambda: total(rows, "min", np.inf),
        "argmax": lambda: np.where(counts, total(places, "min", np.inf), -1),
        "last": lambda: total(rows, "update", np.nan),
        "median": lambda: _by_rank(rows, slots, n, 0.5),
        "scan": lambda: _running_sums(rows, slots),
        "logsumexp": lambda: peaks + np.log(total(exps)),
        "softmax": lambda: np.where(slots[:, None] < 0, 0, exps / total(exps)[slots]),
    }[op]()


def segment(rng, most):
    reductions = [
        "sum",
        "count",
        "mean",
        "var",
        "max",
        "min",
        "argmax",
        "last",
        "median",
        "logsumexp",
    ]
    op = pick(rng, [*reductions, "softmax", "scan"])
    mode, (before, after, count, n) = pick(rng, inputs.MODES), _shapes(rng, most // 2)
    segment_ids, ignore = ids(rng, count, n, mode)
    if chance(rng, 0.2):
        segment_ids.sort()
    options = {"segment_ids": laid_out(rng, segment_ids), "num_segments": n}
    options |= {"mode": mode, "ignore": ignore}
    slots = resolve(segment_ids, n, mode, ignore)
    if chance(rng, 0.3):
        slots.sort()
        options = {"offsets": laid_out(rng, slots.searchsorted(np.arange(n + 1)))}
    values = inputs.values(rng, (*before, count, *after), pick(rng, DTYPES[:4]))
    want = _segment_answer(op, _as_rows(values, before, count).astype(np.float64), slots, n)
    want = _from_rows(want, before, (*before, len(want), *after))
    want = want.astype(reduced_dtype(op, values.dtype))
    values, options["axis"] = laid_out(rng, values), len(before)
    others = tuple(pick(rng, reductions) for _ in range(pick(rng, [0, 0, 1, 3])))

    def call():
        if op in reductions:
            return cyops.segment_reduce(values, op=(op, *others), **options)[0]
        return getattr(cyops, f"segment_{op}")(values, **options)

    # The terms of a logsumexp are rounded near 1, while the result may lie near 0.
    atol = 2e-6 if op == "logsumexp" else 1e-7
    return (
        call,
        lambda got: assert_close(got, want, rtol=2e-6, atol=atol),
        describe(op, others, values, **options),
    )


def one_hot(rng, most):
    depth, mode = size(rng, pick(rng, [40, 300, most])), pick(rng, inputs.MODES)
    inner = size(rng, 4 * most // depth) if chance(rng, 0.5) else 1
    labels, ignore = ids(rng, (size(rng, 4 * most // depth // inner), inner), depth, mode)
    dtype = pick(rng, ["?", "f2", "f4", "f4", "i8", "c16"])
    on, off = np.array(7, dtype), np.array(pick(rng, [0, 0, 2]), dtype)
    hot = resolve(labels, depth, mode, ignore)[:, None] == np.arange(depth)[:, None]
    args, options = (laid_out(rng, labels), depth, on, off, 1), {"mode": mode, "ignore": ignore}
    return (
        lambda: cyops.one_hot(*args, **options),
        lambda got: assert_same_bits(got, np.where(hot, on, off)),
        describe("one_hot", *args, **options),
    )


def categorical(rng, most):
    classes = size(rng, pick(rng, [40, 2000, most]))
    rows = size(rng, most // classes)
    count = size(rng, max(most // rows // 4, 1)) if chance(rng, 0.6) else 1
    logits = (pick(rng, [0.3, 3]) * rng.standard_normal(classes)).astype(pick(rng, DTYPES[:5]))
    logits[1:][rng.random(classes - 1) < pick(rng, [0, 0.5])] = -np.inf
    choices = {"temperature": 0.7, "top_k": size(rng, classes), "top_p": 0.9, "min_p": 0.05}
    filters = {name: value for name, value in choices.items() if chance(rng, 0.25)}
    narrow, law = (laws.filtered(logits, slack=slack, **filters) for slack in (-1e-5, 1e-5))
    replace = count > np.count_nonzero(narrow) or chance(rng, 0.6)
    batch, seed = laid_out(rng, np.tile(logits, (rows, 1))), int(rng.integers(2**32))

    def check(drawn):
        assert drawn.shape == (rows, count)
        assert law[drawn].all()
        if not replace:
            laws.assert_distinct(drawn)
        if np.array_equal(narrow, law):
            laws.assert_law(drawn if replace else drawn[:, 0], law)

    return (
        lambda: cyops.categorical(batch, count, seed=seed, replace=replace, **filters),
        check,
        describe("categorical", batch, count, replace=replace, **filters),
    )


def candidates(rng, most):
    n, seed = size(rng, most // 4) + 2, int(rng.integers(2**32))
    weights = pick(rng, [np.ones(n), laws.log_uniform(n), rng.random(n) ** 9 + 1e-9])
    sampler = cyops.UnigramSampler(weights)
    if chance(rng, 0.7) and (weights[0] == 1 or weights[0] == laws.log_uniform(n)[0]):
        sampler = (cyops.UniformSampler if weights[0] == 1 else cyops.LogUniformSampler)(n)
    banned = rng.choice(n, size(rng, n // 2) if chance(rng, 0.5) else 0, replace=False)
    weights[banned] = 0
    unique = chance(rng, 0.5)
    count = size(rng, n - len(banned) if unique else most // 4)
    rows = size(rng, max(most // 16 // (count + len(banned)), 1))

    def check(drawn):
        assert drawn.shape == (rows, count)
        assert weights[drawn].all()
        if unique:
            laws.assert_distinct(drawn)
        laws.assert_law(drawn[:, 0] if unique else drawn, laws.normalised(weights))

    return (
        lambda: sampler.draw((rows, count), unique=unique, exclude=banned[None], seed=seed),
        check,
        describe(sampler, (rows, count), unique=unique, exclude=banned),
    )


def factorize(rng, most):
    count, n = size(rng, most // 4), size(rng, most // 4)
    numbers = ids(rng, (count,), n)[0].astype(np.int64) * pick(rng, [1, 1 << 32, 86_400 * 10**5])
    columns = pick(rng, [[numbers], [numbers * 0.5], [numbers.astype("S21")], divmod(numbers, 7)])
    keys, sort = tuple(laid_out(rng, column) for column in columns), chance(rng, 0.5)
    _, firsts, codes = np.unique(columns[0] if len(keys) == 1 else numbers, True, True)
    codes = codes if sort else firsts.argsort().argsort()[codes]
    counting = chance(rng, 0.5)
    function = cyops.value_counts if counting else cyops.factorize
    return (
        lambda: function(keys, sort=sort)[counting],
        lambda got: assert_same_bits(got, np.bincount(codes) if counting else codes),
        describe(function.__name__, *keys, sort=sort),
    )


def histogram(rng, most):
    count, dims = size(rng, most), pick(rng, [1, 1, 2])
    x = [rng.normal(60, 20, count).round(pick(rng, [0, 9])) for _ in range(dims)]
    x = [column.astype(pick(rng, ["f8", "f4", "f2", "i2", "i8"])) for column in x]
    lengths = [size(rng, int((most // 4) ** (1 / dims))) + 1 for _ in x]
    edges = [pick(rng, [np.linspace, np.geomspace])(1, 101, length) for length in lengths]
    weights = rng.integers(9, size=count).astype(float) if chance(rng, 0.4) else None
    want = np.histogramdd([column.astype(float) for column in x], edges, weights=weights)[0]
    x = tuple(laid_out(rng, column) for column in x)
    return (
        lambda: cyops.histogram(x, edges, weights=weights)[0],
        lambda got: assert_same_bits(got, want.astype(int if weights is None else float)),
        describe("histogram", *x, *edges, weights=weights),
    )


def segment_sample(rng, most):
    segments, count = size(rng, most // 64), size(rng, pick(rng, [1, 1, 64]))
    length = size(rng, pick(rng, [40, 1100, most // 4]))
    segments = max(min(segments, most // 4 // length), 1)
    weights = (rng.integers(4, size=length) + (np.arange(length) == 0)).astype(pick(rng, DTYPES))
    probs = laid_out(rng, np.tile(weights, segments)) if chance(rng, 0.7) else None
    weights = np.ones(length) if probs is None else weights
    offsets, rows = np.arange(segments + 1) * length, rng.integers(segments, size=segments)
    replace, seed = count > np.count_nonzero(weights) or chance(rng, 0.6), int(rng.integers(2**32))
    options = {"probs": probs, "rows": rows, "replace": replace, "seed": seed}

    def check(drawn):
        places = drawn - offsets[rows, None]
        laws.assert_law(places if replace else places[:, 0], laws.normalised(weights))
        if not replace:
            laws.assert_distinct(drawn)

    return (
        lambda: cyops.segment_sample(offsets, count, **options),
        check,
        describe("segment_sample", offsets, count, **options),
    )


def gather_dot(rng, most):
    width = size(rng, 3000)
    rows, count = size(rng, most // width + 1), size(rng, most // width + 1)
    x, y = (rng.integers(4, size=(rows, width)).astype(pick(rng, ["f4", "f8"])) for _ in "xy")
    i, j = rng.integers(rows, size=(2, count))
    want = (x[i] * y[j]).sum(-1)
    arrays = [laid_out(rng, array) for array in (x, i, y, j)]
    return (
        lambda: cyops.gather_dot(*arrays),
        lambda got: assert_same_bits(got, want),
        describe("gather_dot", *arrays),
    )


CASES = [scatter, scatter, scatter, bincount, segment, segment, one_hot, categorical, candidates]
CASES += [factorize, histogram, segment_sample, gather_dot]
