"""Plain NumPy twins of the array operations, and the comparisons that the tests use.

The twins take valid calls only, and never write to their arguments.
"""

import math

import ml_dtypes
import numpy as np

UFUNCS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def kind(dtype):
    """Return the dtype's kind letter, with bfloat16 among the floats."""
    dtype = np.dtype(dtype)
    return "f" if dtype == ml_dtypes.bfloat16 else dtype.kind


def native(array):
    array = np.asarray(array)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def accumulator(dtype):
    if dtype == np.uint64:
        return np.uint64
    return {"f": np.float64, "c": np.complex128}.get(kind(dtype), np.int64)


def _assert_same_form(got, want, note):
    assert isinstance(got, np.ndarray), f"{type(got)} is not an array: {note}"
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        f"got {got.dtype}{got.shape}, want {want.dtype}{want.shape}: {note}"
    )


@np.errstate(all="ignore")
def assert_same_bits(got, want, note="", zero_sign=True):
    """Require equal dtypes, shapes and bits, except that all NaNs are alike."""
    _assert_same_form(got, want, note)
    if got.tobytes() == want.tobytes():
        return
    a, b = native(got).ravel(), native(want).ravel()
    if kind(a.dtype) == "c":
        a, b = a.view(a.real.dtype), b.view(b.real.dtype)
    if kind(a.dtype) == "f":
        same = a.view(f"u{a.itemsize}") == b.view(f"u{b.itemsize}") if zero_sign else a == b
        same |= np.isnan(a) & np.isnan(b)
    else:
        same = (a.view(np.uint8) == b.view(np.uint8)).reshape(a.size, -1).all(axis=1)
    wrong = np.flatnonzero(~same)
    first = wrong[:5]
    assert not wrong.size, f"{wrong.size} differ; at {first}, {a[first]} != {b[first]}: {note}"


@np.errstate(all="ignore")
def assert_close(got, want, note="", rtol=None, atol=1e-9):
    """Require equal dtypes and shapes, and by default one rounding's worth of error."""
    if kind(want.dtype) not in "fc":
        return assert_same_bits(got, want, note)
    _assert_same_form(got, want, note)
    info = ml_dtypes.finfo(native(want).dtype)
    rtol = max(float(info.eps), 1e-11) if rtol is None else rtol
    atol = max(atol, float(info.smallest_subnormal))
    wide = accumulator(want.dtype)
    np.testing.assert_allclose(got.astype(wide), want.astype(wide), rtol, atol, err_msg=str(note))


def resolve(indices, n, mode="raise", ignore=None):
    """Return each index's slot, or -1 where it is skipped or out of range."""
    indices = np.asarray(indices)
    # NumPy 2.0 can crash when it compares an array in another order with an int beyond its dtype.
    wide = indices.astype(np.uint64 if indices.dtype.kind == "u" else np.int64, order="C")
    keep = np.full(wide.shape, True) if ignore is None else wide != ignore
    if mode == "wrap":
        wide = wide % n
    elif mode == "clip":
        wide = np.clip(wide, 0, n - 1)
    return np.where(keep & (wide >= 0) & (wide < n), wide.astype(np.int64), -1)


def operand(values, keep, axis, gather, scale, cells):
    """The values, gathered and scaled, and the dtype that NumPy would give them."""
    if gather is not None:
        values = np.take(values, np.where(keep, gather, 0).astype(np.intp), axis)
    if scale is None:
        return values, values.dtype
    product = np.asarray(values * scale)
    if product.dtype.kind not in "iu":
        return product, product.dtype
    wide, rounded = accumulator(product.dtype), np.float64(values) * np.float64(scale)
    if cells is not None and kind(cells) in "fc" and np.any(abs(rounded) >= 2**63):
        wide = np.float64
    return np.asarray(values.astype(wide) * np.asarray(scale).astype(wide)), product.dtype


def _combine(op, old, new):
    if op == "update":
        return new
    if op in UFUNCS:
        return UFUNCS[op](old, new)
    # np.minimum and np.maximum do not say which zero wins a tie.
    wins = {"min": np.less, "max": np.greater}[op](new, old)
    return np.where(wins | (new != new), new, old)


@np.errstate(all="ignore")
def scatter(
    op, target, indices, updates, *, axis=0, mode="raise", ignore=None, gather=None, scale=None
):
    """Return what the target holds after the scatter."""
    result = native(target).copy()
    axis %= result.ndim
    if not isinstance(indices, tuple):
        indices, ignore = (indices,), (ignore,)
    ignore = ignore or (None,) * len(indices)
    slots = np.broadcast_arrays(
        *(resolve(i, result.shape[axis + k], mode, ignore[k]) for k, i in enumerate(indices))
    )
    keep = np.all([s >= 0 for s in slots], axis=0)

    if type(updates) in (bool, int, float, complex):
        updates = np.array(updates, result.dtype)
    updates, numpys = operand(native(updates), keep, axis, gather, scale, result.dtype)
    work = result.dtype
    if kind(work) in "fc":
        work = (np.zeros(0, work) + np.zeros(0, numpys)).dtype
        if updates.dtype != numpys:  # a half would round the wide product
            work = np.promote_types(work, np.float32)

    before, after = result.shape[:axis], result.shape[axis + len(slots) :]
    outer, inner = math.prod(before), math.prod(after)
    updates = np.broadcast_to(updates.astype(work), before + keep.shape + after)
    updates = updates.reshape(outer, keep.size, inner)
    covered = result.shape[axis : axis + len(slots)]
    rows = result.reshape(outer, math.prod(covered), inner)
    flat = np.ravel_multi_index([s[keep] for s in slots], covered) if keep.any() else []
    for k, slot in zip(np.flatnonzero(keep), flat, strict=True):
        rows[:, slot] = _combine(op, rows[:, slot].astype(work), updates[:, k])
    return result.astype(target.dtype)


def length_of(ids, ignore):
    return max([-1, *(int(i) for i in np.unique(ids) if int(i) != ignore)]) + 1


@np.errstate(all="ignore")
def bincount(
    x,
    weights=None,
    minlength=0,
    maxlength=None,
    dtype=None,
    *,
    axis=None,
    binary_output=False,
    ignore=None,
):
    x = np.asarray(x)
    n = max(minlength or 0, length_of(x, ignore))
    n = n if maxlength is None else min(n, maxlength)
    weights = np.broadcast_to(native(1 if weights is None else weights), x.shape)
    weights = weights.astype(accumulator(weights.dtype))
    if axis is None:
        x, weights, axis = x.ravel(), weights.ravel(), 0
    slots = np.moveaxis(resolve(x, n, "drop", ignore), axis, -1)
    weights = np.moveaxis(weights, axis, -1)
    result = np.zeros((*slots.shape[:-1], n), weights.dtype)
    for row in np.ndindex(slots.shape[:-1]):
        keep = slots[row] >= 0
        np.add.at(result[row], slots[row][keep], weights[row][keep])
    if binary_output:
        result = np.minimum(result, 1)
    return np.moveaxis(result, -1, axis).astype(dtype or result.dtype)


def one_hot(indices, depth, on_value, off_value, axis, dtype, *, mode="drop", ignore=None):
    slots = resolve(indices, depth, mode, ignore)
    result = np.full((*slots.shape, depth), off_value, dtype)
    result[slots[..., None] == np.arange(depth)] = on_value
    return np.moveaxis(result, -1, axis)
