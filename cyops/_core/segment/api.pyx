"""Segment reductions and softmax, as one to three passes of the scatter stages."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX

from cyops._core.base.arguments cimport (
    allocate,
    as_array,
    as_axis,
    as_mode,
    as_size,
    number_kind,
    require_room,
    shape_of,
)
from cyops._core.base.conversions cimport (
    as_dtype,
    as_scale,
    converted,
    may_wrap,
    product_dtype,
    require_convertible,
    unwrapped,
    value_as,
)
from cyops._core.base.cyops_pool cimport Turn, run, stopped, threads_for
from cyops._core.base.decoding cimport Indices, new_indices
from cyops._core.base.dtypes cimport (
    array_kind,
    dtype_of,
    is_complex,
    is_half,
    is_inexact,
    is_integer,
    kind_of,
    product_kind,
    widest,
)
from cyops._core.base.walking cimport extent_of
from cyops._core.bincount.api cimport count_small
from cyops._core.scatter.counting cimport count_into
from cyops._core.scatter.ops cimport rules_of
from cyops._core.scatter.stages cimport Recipe, plain_recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._loops.base cimport table
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport MAX_DIMS, Bounds, Extent, Kind, Mode, Op, Transform, loops

import numpy as np

from cyops._core.base.shapes import agree, check_broadcast

cnp.import_array()

cdef enum:
    PAGE = 4096  # the smallest that a system has
    PIECE_PAGES = 1024  # two huge pages

cdef struct Pages:
    char* data
    intp count

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT32 = np.dtype(np.float32)
cdef cnp.dtype FLOAT64 = np.dtype(np.float64), COMPLEX128 = np.dtype(np.complex128)


cdef void touch_pages(void* context, intp piece, Turn* turn) noexcept nogil:
    cdef Pages* pages = <Pages*>context
    cdef intp page
    for page in range(piece * PIECE_PAGES, min((piece + 1) * PIECE_PAGES, pages.count)):
        pages.data[page * PAGE] = 0
    stopped(turn, PIECE_PAGES * PAGE)


cdef int claim_pages(cnp.ndarray zeros, intp values) except -1:
    """Write to each page of a new table that is about to get many values.

    A fresh page that is read first faults twice, and the second fault stops every thread.
    """
    cdef intp size = cnp.PyArray_NBYTES(zeros)
    cdef Pages pages = Pages(zeros.data, size // PAGE)
    cdef double cost = 0.05 * size  # the system clears fresh pages at about 20 GB/s
    if pages.count < 32 or values < 32 * pages.count:
        return 0
    return run(touch_pages, &pages, ceil_div(pages.count, PIECE_PAGES), threads_for(cost), cost)


cdef cnp.ndarray log_in_place(cnp.ndarray sums):
    loops.log(<double*>sums.data, cnp.PyArray_SIZE(sums))
    return sums


def check_cover(str name, tuple shape, tuple ids_shape, int axis, /):
    if not agree(shape[axis:axis + len(ids_shape)], ids_shape):
        raise ValueError(
            f"segment_ids has shape {ids_shape}, but must match the axes of {name}, of shape "
            f"{shape}, from axis {axis}")


def divide_sums(sums, counts, /):
    """The means, in place of the sums."""
    counts = counts.astype(np.float64)
    if sums.dtype.kind == "c":  # a complex division would turn inf + 0j into NaN
        sums.imag /= counts
    np.divide(sums.real, counts, out=sums.real)
    return sums


def divide_squares(squares, counts, ddof, /):
    return squares / np.where(counts > ddof, counts - ddof, np.nan)


@cython.final
@cython.internal
cdef class Segments:
    """Values with their segment ids, and the passes that can be made over them."""
    cdef Indices ids
    cdef cnp.ndarray values, scale
    cdef cnp.dtype dtype  # of the values, once scaled
    cdef Kind kind
    cdef str name, cause
    cdef object cause_value
    cdef int axis, ndim
    cdef intp[MAX_DIMS + 1] shape
    cdef bint skipna
    cdef cnp.ndarray known_counts

    def __init__(self, name, values, segment_ids, num_segments, axis, mode, ignore, gather):
        self.name = name
        self.values = as_array(values, name)
        self.dtype = self.values.dtype
        self.kind = number_kind(self.dtype, name)
        self.ids = new_indices("segment_ids", segment_ids, False, True, <Mode>as_mode(mode), ignore)
        cdef cnp.ndarray ids = self.ids.arrays[0]
        cdef int d, covered = ids.ndim if gather is None else 1
        self.axis = as_axis(axis, self.values.ndim + (covered == 0))
        if gather is not None:
            self.ids = self.ids.with_gather(gather, self.values.shape[self.axis])
        elif shape_of(self.values)[self.axis:self.axis + covered] != shape_of(ids):
            check_cover(name, shape_of(self.values), shape_of(ids), self.axis)
        self.ndim = self.values.ndim - covered + 1
        for d in range(self.ndim):
            if d != self.axis:
                self.shape[d] = self.values.shape[d if d < self.axis else d + covered - 1]
        self.shape[self.axis] = self.read_length(num_segments)

    cdef intp read_length(self, object num_segments) except -1:
        if num_segments is not None:
            self.cause, self.cause_value = "num_segments is {}", num_segments
            return as_size(num_segments, "num_segments")
        cdef Bounds bounds = self.ids.bounds(0, 0)
        cdef Extent seen = extent_of(self.ids.arrays[0], &bounds)
        self.cause, self.cause_value = "segment_ids holds {}; pass num_segments", seen.high
        if seen.high >> 62:
            require_room(8.0 * seen.high, self.cause, seen.high)
        if seen.low < 0 and seen.high == 0:  # the extent starts from 0, which may not occur
            seen.found = not (bounds.ignoring and bounds.ignore == 0) and (
                self.ids.arrays[0] == 0).any()
        return seen.high + 1 if seen.found else 0

    cdef cnp.dtype accumulator(self):
        return dtype_of(widest(self.kind))

    cdef cnp.ndarray reduce(
        self, Op op, cnp.dtype dtype, Transform transform=table.UNCHANGED, cnp.ndarray earlier=None,
        cnp.dtype loaded=None
    ):
        """One pass: load the values, transform them, and apply them to a new table."""
        identity = rules_of(op).identity(dtype)
        cdef cnp.ndarray cells = allocate(
            self.ndim, self.shape, dtype, identity == 0, self.cause, self.cause_value)
        if identity != 0:
            cells.fill(identity)
        else:
            claim_pages(cells, cnp.PyArray_SIZE(self.values))
        cdef Recipe recipe = plain_recipe(op, kind_of(dtype), False, True)
        if loaded is not None:
            recipe.loaded = kind_of(loaded)
        elif transform == table.UNCHANGED and self.skipna:
            transform, recipe.identity = table.NAN_TO_IDENTITY, identity
        elif transform == table.UNCHANGED and (
                self.kind == table.F32 or self.kind == table.C64 and op == table.ADD):
            recipe.loaded = recipe.transformed = self.kind  # widened inside the loop
        recipe.product = product_kind(self.kind, kind_of(dtype))
        recipe.transform, recipe.skipna = transform, self.skipna
        if earlier is not None:
            recipe.earlier, recipe.earlier_size = earlier.data, cnp.PyArray_ITEMSIZE(earlier)
        scatter_into(&recipe, cells, self.axis, self.ids, self.values, self.name, self.scale, None)
        return cells

    cdef bint could_wrap(self, Op op) except -1:
        return not rules_of(op).linear or self.scale is not None or may_wrap(
            self.values, cnp.PyArray_SIZE(self.ids.arrays[0]))

    cdef cnp.ndarray counts(self):
        """The number of values in each segment. It broadcasts to the result."""
        cdef int d
        if self.known_counts is not None:
            return self.known_counts
        if self.skipna:
            self.known_counts = self.reduce(
                table.ADD, INT64, table.IS_NUMBER, None, self.accumulator())
            return self.known_counts
        counts = allocate(1, &self.shape[self.axis], INT64, True, self.cause, self.cause_value)
        count_into(counts, 0, self.ids.with_gather(None, 0))
        self.known_counts = counts.reshape(
            [counts.size if d == self.axis else 1 for d in range(self.ndim)])
        return self.known_counts

    cdef cnp.ndarray full_counts(self):
        cdef cnp.ndarray counts = allocate(
            self.ndim, self.shape, INT64, False, self.cause, self.cause_value)
        if self.ids.gather is not None:
            self.ids.verify(&self.shape[self.axis])
        counts[...] = self.counts()
        return counts

    cdef cnp.ndarray mean(self):
        if self.skipna and not is_complex(self.kind):
            both = self.reduce(table.ADD, COMPLEX128, table.NUMBER_AND_COUNT, None, FLOAT64)
            self.known_counts = both.imag.astype(np.int64)
            return both.real / both.imag
        sums = self.reduce(table.ADD, COMPLEX128 if is_complex(self.kind) else FLOAT64)
        return divide_sums(sums, self.counts())

    cdef tuple moments(self):
        """The means, what rounding took from them, and the sums of squares about the true means."""
        means = self.mean()
        sums = self.reduce(table.ADD, COMPLEX128, table.DEVIATIONS, means, FLOAT64)
        residuals = sums.real / self.counts()
        return means, residuals, np.maximum(sums.imag - sums.real * residuals, 0)

    cdef cnp.ndarray extreme_positions(self, Op op):
        cdef cnp.dtype wide = self.accumulator()
        positions = self.reduce(table.MIN, INT64, table.MATCH_POSITION, self.reduce(op, wide), wide)
        positions[positions == INT64_MAX] = -1
        return positions

    cdef tuple peaks_and_log_sums(self):
        """Each segment's largest value, and the logsumexp of the values less that."""
        peaks = self.reduce(table.MAX, FLOAT64)
        return peaks, log_in_place(
            self.reduce(table.ADD, FLOAT64, table.SHIFTED_EXP, peaks, FLOAT64))


# What a reduction computes, in its accumulator's dtype.
ctypedef cnp.ndarray (*Compute)(Segments segments, Op op, intp ddof)


cdef cnp.ndarray accumulated(Segments segments, Op op, intp ddof):
    return segments.reduce(op, segments.accumulator())


cdef cnp.ndarray extremes(Segments segments, Op op, intp ddof):
    return segments.reduce(op, FLOAT32 if is_half(segments.kind) else segments.dtype)


cdef cnp.ndarray positions(Segments segments, Op op, intp ddof):
    return segments.extreme_positions(op)


cdef cnp.ndarray counts(Segments segments, Op op, intp ddof):
    return segments.full_counts()


cdef cnp.ndarray means(Segments segments, Op op, intp ddof):
    with np.errstate(all="ignore"):
        return segments.mean()


cdef cnp.ndarray variances(Segments segments, Op op, intp ddof):
    with np.errstate(all="ignore"):
        return divide_squares(segments.moments()[2], segments.counts(), ddof)


cdef cnp.ndarray deviations(Segments segments, Op op, intp ddof):
    return np.sqrt(variances(segments, op, ddof))


cdef cnp.ndarray log_sums_of_exps(Segments segments, Op op, intp ddof):
    peaks, log_sums = segments.peaks_and_log_sums()
    with np.errstate(all="ignore"):
        return np.add(peaks, log_sums, out=peaks, where=np.isfinite(peaks))


# The dtype of a reduction's result.
ctypedef cnp.dtype (*Typing)(Segments segments)


cdef cnp.dtype as_sum(Segments segments):
    return segments.dtype if is_inexact(segments.kind) else segments.accumulator()


cdef cnp.dtype as_mean(Segments segments):
    return segments.dtype if is_inexact(segments.kind) else FLOAT64


cdef cnp.dtype as_values(Segments segments):
    return segments.dtype


cdef cnp.dtype as_int64(Segments segments):
    return INT64


@cython.final
@cython.internal
cdef class Reduction:
    cdef str name
    cdef Compute compute
    cdef Op op  # that `compute` is given
    cdef Typing dtype
    cdef bint takes_complex


cdef dict REDUCTIONS = {}


cdef int define(str name, Compute compute, Op op, Typing dtype, bint takes_complex) except -1:
    cdef Reduction record = REDUCTIONS.setdefault(name, Reduction())
    record.name, record.compute, record.op = name, compute, op
    record.dtype, record.takes_complex = dtype, takes_complex
    return 0


define("sum", accumulated, table.ADD, as_sum, takes_complex=True)
define("prod", accumulated, table.MUL, as_sum, takes_complex=True)
define("count", counts, table.NO_OP, as_int64, takes_complex=True)
define("mean", means, table.NO_OP, as_mean, takes_complex=True)
define("var", variances, table.NO_OP, as_mean, takes_complex=False)
define("std", deviations, table.NO_OP, as_mean, takes_complex=False)
define("min", extremes, table.MIN, as_values, takes_complex=False)
define("max", extremes, table.MAX, as_values, takes_complex=False)
define("argmin", positions, table.MIN, as_int64, takes_complex=False)
define("argmax", positions, table.MAX, as_int64, takes_complex=False)
define("logsumexp", log_sums_of_exps, table.NO_OP, as_mean, takes_complex=False)


cdef Reduction reduction_for(object op, bint scaled):
    if not isinstance(op, str) or op not in REDUCTIONS:
        raise ValueError(f"op must be one of {', '.join(REDUCTIONS)}, not {op!r}")
    cdef Reduction reduction = REDUCTIONS[op]
    if scaled and not (reduction.compute == accumulated and rules_of(reduction.op).linear):
        raise ValueError(f"scale needs op='sum', not {reduction.name!r}")
    return reduction


cdef int require_takes(Reduction reduction, Segments segments) except -1:
    if is_complex(segments.kind) and not reduction.takes_complex:
        raise TypeError(
            f"values has dtype {segments.dtype}, but op {reduction.name!r} needs a real dtype")
    return 0


def check_op(op, bint scaled, /):
    reduction_for(op, scaled)


cdef cnp.ndarray reduce_small(object values, object ids, intp length, bint averaged):
    """The sums or means of a short, plain vector of floats. None for anything else."""
    cdef cnp.ndarray counts, sums = count_small(ids, values, length, length)
    cdef intp i
    if sums is None or (<cnp.ndarray>values).ndim != 1:
        return None
    if averaged:
        counts = count_small(ids, None, length, length)
        if counts is None:  # another thread has rewritten the ids
            return None
        for i in range(length):
            (<double*>sums.data)[i] /= (<intp*>counts.data)[i]
    return converted(sums, (<cnp.ndarray>values).descr, "the result")


def segment_reduce(
    values, segment_ids, num_segments, op, axis, mode, ignore, gather, scale, fill_value, skipna,
    ddof, dtype, /
):
    cdef Reduction reduction = reduction_for(op, scale is not None)
    if (op in ("sum", "mean") and values is not None and type(num_segments) is int
            and 0 < num_segments < 1 << 16 and type(axis) is int and axis == 0
            and ignore is gather is scale is fill_value is dtype is None and skipna is False
            and as_mode(mode) >= 0 and as_size(ddof, "ddof") >= 0):
        small = reduce_small(values, segment_ids, num_segments, op == "mean")
        if small is not None:
            return small
    cdef Segments segments = Segments(
        "values", values, segment_ids, num_segments, axis, mode, ignore, gather)
    if scale is not None:
        segments.scale = as_scale(scale, segments.dtype)
        segments.dtype = product_dtype(segments.dtype, segments.scale.dtype)
        segments.kind = kind_of(segments.dtype)
    require_takes(reduction, segments)
    segments.skipna = bool(skipna) and is_inexact(segments.kind)
    cdef cnp.dtype natural = reduction.dtype(segments)
    cdef cnp.dtype wanted = natural if dtype is None else as_dtype(dtype)
    number_kind(wanted, "dtype")
    require_convertible(natural, wanted, "the result")
    if fill_value is None and wanted != natural and reduction.compute == extremes:
        fill_value = rules_of(reduction.op).identity(
            FLOAT64 if is_complex(kind_of(wanted)) else wanted)
    fill = None if fill_value is None else value_as(fill_value, wanted, "fill_value")

    cdef cnp.ndarray result = reduction.compute(segments, reduction.op, as_size(ddof, "ddof"))
    if (reduction.compute == accumulated and is_integer(array_kind(result))
            and is_inexact(kind_of(wanted)) and segments.could_wrap(reduction.op)):
        result = unwrapped(result, segments.reduce(reduction.op, FLOAT64))
    if fill is None:
        return converted(result, wanted, "the result")
    check_broadcast("fill_value", fill.shape, shape_of(result))
    empty = segments.counts() == 0
    if is_integer(array_kind(result)):  # what stands in an empty segment need not fit the dtype
        np.copyto(result, 0, where=empty)
    result = converted(result, wanted, "the result")
    np.copyto(result, fill, where=empty)
    return result


def segment_moments(values, segment_ids, num_segments, *, axis, mode, ignore, gather, skipna):
    """The counts and `Segments.moments`: what a variance over several chunks needs of each."""
    cdef Segments segments = Segments(
        "values", values, segment_ids, num_segments, axis, mode, ignore, gather)
    require_takes(REDUCTIONS["var"], segments)
    segments.skipna = bool(skipna) and is_inexact(segments.kind)
    with np.errstate(all="ignore"):
        moments = segments.moments()
    return segments.counts(), *moments


def segment_softmax(scores, segment_ids, num_segments, axis, mode, ignore, log, /):
    cdef Segments segments = Segments(
        "scores", scores, segment_ids, num_segments, axis, mode, ignore, None)
    if is_complex(segments.kind):
        raise TypeError(f"scores has dtype {segments.dtype}, but must be real")
    peaks, log_sums = segments.peaks_and_log_sums()
    cdef cnp.ndarray norms = np.empty(peaks.shape, COMPLEX128)
    norms.real, norms.imag = peaks, log_sums
    cdef cnp.ndarray out = allocate(
        segments.values.ndim, <intp*>segments.values.shape, as_mean(segments), False,
        "scores has shape {}", shape_of(segments.values))
    if segments.ids.mode == table.DROP or ignore is not None:
        out.fill(-np.inf if log else 0)
    cdef Recipe recipe = plain_recipe(table.ASSIGN, table.F64, False, True)
    recipe.transform = table.LOG_SOFTMAX if log else table.SOFTMAX
    recipe.earlier, recipe.earlier_size = norms.data, COMPLEX128.itemsize
    scatter_into(&recipe, norms, segments.axis, segments.ids, segments.values, "scores", None, out)
    return out
