"""Dtype lists, seeded generators and memory layouts for the tests."""

import re
import zlib

import ml_dtypes
import numpy as np
import pandas as pd

from tests.oracles import kind


def _dtypes(*types):
    return [np.dtype(t) for t in types]


BOOL, BFLOAT16 = _dtypes(bool, ml_dtypes.bfloat16)
INTEGERS = _dtypes("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
HALVES = _dtypes("f2", BFLOAT16)
FLOATS = HALVES + _dtypes("f4", "f8")
COMPLEXES = _dtypes("c8", "c16")
REALS = [BOOL, *INTEGERS, *FLOATS]
NUMBERS = REALS + COMPLEXES
OPAQUE = _dtypes("S1", "S3", "S8", "U1", "U5", "M8[s]", "m8[ns]", [("a", "u1"), ("b", "f8")])
MODES = ["raise", "drop", "clip", "wrap"]

# The kernels walk blocks of 512 to 4096 entries, and treat narrow rows apart.
BLOCK_EDGES = [n + d for n in (512, 1024, 2048, 4096) for d in (-1, 0, 1)] + [8193]
WIDTHS = [1, 2, 3, 4, 7, 16, 33, 64, 1500]
PATTERNS = ["uniform", "sorted", "zipf", "crowded"]
BAD_SIZES = [
    (-1, ValueError, "must be non-negative"),
    ([3], ValueError, "must be a scalar"),
    (np.array([3, 3]), ValueError, "must be a scalar"),
    (3.0, TypeError, "float"),
]


def seeded(*key):
    """Return a generator that depends on the key alone, in any process."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def pick(rng, options):
    return options[rng.integers(len(options))]


def chance(rng, p):
    return bool(rng.random() < p)


def exactly(message):
    return f"^{re.escape(message)}(\n|$)"  # pytest appends an error's notes


def small_shape(rng, rank):
    return tuple(pick(rng, [1, 2, 3, 4, 5, 7]) for _ in range(rank))


def entry_shape(rng):
    if chance(rng, 0.5):
        return (pick(rng, [0, 1, 2, 15, 16, 17, 40, 65, 130]),)
    return small_shape(rng, pick(rng, [0, 2, 2, 3]))


def shrunk(rng, shape, keep_rank=False):
    """Return a shape that broadcasts to the given one."""
    shape = tuple(1 if chance(rng, 0.4) else n for n in shape)
    return shape if keep_rank or chance(rng, 0.6) else shape[rng.integers(len(shape) + 1) :]


def indices(rng, shape, n, dtype=np.int64, pattern="uniform"):
    n = min(n, 2 if dtype == BOOL else np.iinfo(dtype).max + 1)
    result = rng.integers(n, size=shape)
    if pattern == "sorted":
        result = np.sort(result, axis=None).reshape(shape)
    elif pattern == "zipf":
        result = (rng.zipf(1.3, shape) - 1) % n
    elif pattern == "crowded":
        result = np.where(rng.random(shape) < 0.9, n // 2, result)
    return np.asarray(result).astype(dtype)


def sprinkle(rng, array, choices, share):
    where = np.asarray(rng.random(array.shape) < share)
    array[where] = rng.choice(np.array(choices, array.dtype), where.sum())


def labels(rng, shape, n, mode, dtype=None):
    """Return indices that are valid for the mode, and the label to ignore (often None)."""
    dtype = pick(rng, INTEGERS) if dtype is None else dtype
    result = indices(rng, shape, n, dtype, pick(rng, PATTERNS))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if mode != "raise":
        strays = [low, high, high // 2 + 1, -1, -n, -n - 1, n, n + 1, 2 * n, 2**32, 2**32 + 1]
        sprinkle(rng, result, [s for s in strays if low <= s <= high], 0.25)
    ignore = pick(rng, [0, n - 1, -1, -100, 255, low, high]) if chance(rng, 0.4) else None
    if ignore is not None and low <= ignore <= high:
        sprinkle(rng, result, [ignore], 0.2)
    return result, ignore


def values(rng, shape, dtype, factors=False, specials=0.0):
    """Return random values; `factors` keeps long products away from zero and infinity."""
    dtype = np.dtype(dtype)
    if dtype == BOOL:
        return np.asarray(rng.random(shape) < (0.8 if factors else 0.3))
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        result = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
        return np.asarray(result | factors, dtype)
    if dtype.kind == "c":
        result = np.empty(shape, dtype)
        result.real = values(rng, shape, result.real.dtype, factors, specials)
        result.imag = values(rng, shape, result.real.dtype, specials=specials)
        if factors:
            result.imag /= 200
        return result
    if kind(dtype) != "f":
        return _opaque_values(rng, shape, dtype)
    if factors:
        result = rng.choice([-1, 1], shape) * np.exp(rng.normal(0, 0.05, shape))
    else:
        result = rng.normal(size=shape) * 2.0 ** rng.integers(-4, 4, shape)
    result = np.asarray(result).astype(dtype)
    if specials:
        tiny = float(ml_dtypes.finfo(dtype).smallest_subnormal)
        sprinkle(rng, result, [np.nan, np.inf, -np.inf, 0.0, -0.0, 0.0, -0.0, tiny], specials)
    return result


def summable(array):
    """Integers of 64 bits become so small that no sum of them overflows."""
    is_wide = array.dtype.kind in "iu" and array.itemsize == 8
    return np.asarray(array >> 24) if is_wide else array


def _opaque_values(rng, shape, dtype):
    if dtype.names:
        result = np.empty(shape, dtype)
        for name in dtype.names:
            result[name] = values(rng, shape, dtype[name])
        return result
    return np.asarray(rng.integers(10 ** rng.integers(1, 9, shape))).astype(dtype)


def small_values(rng, shape, dtype):
    """Return values that every integer dtype holds."""
    return np.asarray(rng.integers(2 if dtype == BOOL else 100, size=shape)).astype(dtype)


def every_bit_pattern(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def contiguous(array):
    return np.array(array, order="C")


def fortran(array):
    return np.array(array, order="F")


def strided(array):
    result = np.zeros([2 * n + 1 for n in array.shape], array.dtype)
    result = result[(*[slice(1, None, 2)] * array.ndim, ...)]
    result[...] = array
    return result


def backwards(array):
    flip = (*[slice(None, None, -1)] * array.ndim, ...)
    return array[flip].copy()[flip]


def rotated(array):
    """Lay the axes out in an order that is neither C's nor Fortran's, from rank 3 up."""
    return np.moveaxis(np.moveaxis(array, 0, -1).copy(), -1, 0) if array.ndim else array.copy()


def unaligned(array):
    result = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8), 1)
    result[...] = array
    return result


def swapped(array):
    # bfloat16 has no other byte order.
    return array.copy() if array.dtype == BFLOAT16 else array.astype(array.dtype.newbyteorder())


def read_only(array):
    result = array.copy()
    result.flags.writeable = False
    return result


def broadcast(array):
    """Repeat the first slice with a zero stride; the only layout that changes the values."""
    return np.broadcast_to(array[:1], array.shape) if array.ndim else array


def as_list(array):
    return array.tolist()


def as_pandas(array):
    return (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=range(len(array), 0, -1))


class Tensor:
    """Offers only `__array__`, as tensors on the CPU do."""

    def __init__(self, array):
        self._array = array

    def __array__(self, dtype=None, copy=None):
        return np.array(self._array, dtype, copy=copy)


class GpuArray:
    """Has the face of a CuPy array, which refuses to be copied to the host implicitly."""

    @property
    def __cuda_array_interface__(self):
        return {"shape": (2,), "typestr": "<i8", "data": (0, False), "version": 3}

    def __dlpack_device__(self):
        return (2, 0)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")


WRITABLE_LAYOUTS = [contiguous, fortran, strided, backwards, rotated, unaligned, swapped]
ARRAY_LAYOUTS = [*WRITABLE_LAYOUTS, read_only, broadcast]
LAYOUTS = [*ARRAY_LAYOUTS, as_list, as_pandas, Tensor]
VALUE_KEEPING_LAYOUTS = [*WRITABLE_LAYOUTS, read_only]


def any_layout(rng, array, layouts=VALUE_KEEPING_LAYOUTS):
    """Leave half the arrays plain, so that the direct loops get their share of the cases."""
    return array if chance(rng, 0.5) else pick(rng, layouts)(array)


def describe(*args, **options):
    """Summarise a generated call for a failure's message."""

    def brief(x):
        if isinstance(x, tuple):
            return f"({', '.join(map(brief, x))})"
        if isinstance(x, np.ndarray):
            return f"{x.dtype}{list(x.shape)}/{list(x.strides)}"
        return repr(x)[:60]

    return ", ".join([*map(brief, args), *(f"{k}={brief(v)}" for k, v in options.items())])
