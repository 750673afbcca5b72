"""bincount: how long the result is, what it accumulates in, and which path fills it."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from cyops._core.base.arguments cimport (
    allocate,
    as_array,
    as_axis,
    as_size,
    number_kind,
    require_room,
    shape_of,
)
from cyops._core.base.conversions cimport as_dtype, converted, require_convertible
from cyops._core.base.cyops_pool cimport atomic_load, report, tuning
from cyops._core.base.decoding cimport Indices, new_indices
from cyops._core.base.dtypes cimport (
    INTEGER,
    REAL,
    array_kind,
    dtype_of,
    is_inexact,
    is_integer,
    rank_of,
    widest,
)
from cyops._core.base.overflow cimport Watch, begin_watch, exact_totals, may_wrap
from cyops._core.base.walking cimport Operand, attach_flat, extent_of, read_block
from cyops._core.scatter.counting cimport count_into
from cyops._core.scatter.stages cimport Recipe, plain_recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Bounds, Extent, Kind, Run, loops

import numpy as np

cnp.import_array()

cdef enum:
    FEWEST_TO_GUESS = 1 << 17  # shorter input is still in the cache for a second pass
    LONGEST_GUESS = 1 << 16  # bins; their 32-bit counters stay in L2

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64)
cdef str LARGEST = "x holds {}; pass maxlength to drop the larger values"

cdef struct Request:
    intp shortest
    intp longest
    int axis  # -1 flattens
    bint ordered


cdef inline bint is_short_array(object value) noexcept:
    return (cnp.PyArray_CheckExact(value) and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value)
            and 0 < cnp.PyArray_SIZE(<cnp.ndarray>value) <= BLOCK)


cdef inline const char* read_whole(cnp.ndarray array, Kind kind, void* buffer) noexcept:
    cdef Operand operand
    if array_kind(array) == kind and cnp.PyArray_IS_C_CONTIGUOUS(array):
        return array.data
    attach_flat(&operand, array)
    return read_block(&operand, 0, 0, cnp.PyArray_SIZE(array), kind, buffer)


cdef inline Kind accumulator_kind(Kind weights) noexcept:
    return widest(weights) if is_inexact(weights) or weights == table.U64 else table.I64


cdef cnp.ndarray count_small(object x, object weights, intp shortest, intp longest, bint floats):
    """A short array needs no plan, nor do its real weights. `floats` sums integers in float64 too.

    None for anything else, if a value is outside [0, longest), and if a sum might wrap.
    """
    if not (is_short_array(x) and (weights is None or is_short_array(weights)) and tuning.direct):
        return None
    cdef cnp.ndarray values = <cnp.ndarray>x
    cdef Kind cell = table.I64
    cdef intp count = cnp.PyArray_SIZE(values)
    cdef int64_t[BLOCK] widened, amounts
    cdef int64_t one = 1
    cdef Run run = Run(NULL, 8, 0, NULL, 8, <char*>&one, 0, count, False)
    if rank_of(array_kind(values)) > INTEGER:
        return None
    if weights is not None:
        cell = array_kind(<cnp.ndarray>weights)
        if rank_of(cell) > REAL or not cnp.PyArray_SAMESHAPE(values, <cnp.ndarray>weights):
            return None
        cell, run.source_step = table.F64 if floats else accumulator_kind(cell), 8
        if cell != table.F64 and may_wrap(<cnp.ndarray>weights, count):
            return None
        run.source = read_whole(<cnp.ndarray>weights, cell, amounts)
    run.indices = read_whole(values, table.I64, widened)
    cdef Bounds bounds = Bounds(0, table.RAISE, False, 0, False)
    cdef Extent seen = Extent(0, 0, False)
    if shortest < longest:
        loops.extent[<int>table.I64](run.indices, count, &bounds, &seen)
    if seen.high >= <uint64_t>min(longest, 1 << 20) or shortest > 1 << 20:
        return None
    cdef intp length = max(shortest, <intp>seen.high + 1)
    totals = allocate(1, &length, dtype_of(cell), True, None, None)
    run.target, run.size = totals.data, length
    cdef intp done = loops.direct[<int>table.ADD][<int>cell][<int>cell][1](NULL, NULL, NULL, &run)
    if tuning.printing and done == count:
        report("count", "direct loop, on a short array")
    return totals if done == count else None


cdef cnp.ndarray new_totals(
    cnp.ndarray x, int axis, intp length, cnp.dtype dtype, str cause, object value
):
    cdef intp[MAX_DIMS] shape
    cdef int d, ndim = 1 if axis < 0 else x.ndim
    for d in range(ndim):
        shape[d] = length if axis < 0 or d == axis else x.shape[d]
    return allocate(ndim, shape, dtype, True, cause, value)


cdef cnp.ndarray count_by_guess(Indices indices, Request request):
    """Count in one pass, into more bins than a sample needs. None if they were too few."""
    cdef cnp.ndarray x = indices.arrays[0]
    cdef intp count = cnp.PyArray_SIZE(x)
    if (count < FEWEST_TO_GUESS or request.axis >= 0 or indices.ignores is not None
            or request.shortest > LONGEST_GUESS):
        return None
    sample = x.squeeze().flat[::-(count // 256)]
    guess = max(request.shortest, int(sample.max()) * 3 // 2 + 256)
    if guess > min(<intp>LONGEST_GUESS, request.longest):
        return None
    cdef cnp.ndarray totals = np.zeros(guess, np.int64)
    count_into(totals, 0, indices)
    if totals.sum() != count:
        return None
    return totals[:max(request.shortest, np.flatnonzero(totals).max() + 1)].copy()


cdef tuple choose_length(intp shortest, intp longest, largest):
    """The number of bins, and what to blame if they are too many. `largest` may be None."""
    if largest is None or largest < shortest:
        return shortest, "minlength is {}", shortest
    return min(largest + 1, <object>longest), LARGEST, largest


cdef int add_watched(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered, Watch* watch
) except -1:
    if axis >= 0:
        indices = indices.as_batch()
    if weights is None:
        return count_into(totals, max(axis, 0), indices)
    cdef Kind loaded = table.F32 if array_kind(weights) == table.F32 else array_kind(totals)
    cdef Recipe recipe = plain_recipe(table.ADD, loaded, ordered, True)
    recipe.watch = watch
    return scatter_into(&recipe, totals, max(axis, 0), indices, weights, "weights", None)


cdef int add_up(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered
) except -1:
    """Add each entry's weight, or 1, to its bin. An axis of -1 flattens the entries."""
    return add_watched(totals, axis, indices, weights, ordered, NULL)


cdef cnp.ndarray add_up_exactly(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, cnp.dtype dtype
):
    """The same, where no sum may wrap. Any `dtype` is the one that the caller has asked for."""
    cdef intp[MAX_DIMS] shape
    cdef intp terms = 1
    cdef Watch watch
    cdef int d
    if weights is None or not is_integer(array_kind(totals)):
        add_up(totals, axis, indices, weights, False)
        return totals
    for d in range(indices.read_shape(shape)):
        terms *= shape[d] if axis < 0 or d == axis else 1
    cdef bint watched = cnp.PyArray_ITEMSIZE(weights) == 8
    begin_watch(&watch, array_kind(totals), terms)
    add_watched(totals, axis, indices, weights, False, &watch if watched else NULL)
    if not (atomic_load(&watch.alarmed) if watched else may_wrap(weights, terms)):
        return totals
    rounded = np.zeros(shape_of(totals))
    add_up(rounded, axis, indices, weights, False)
    return exact_totals(
        totals, rounded, totals.descr if dtype is None else dtype, "the sum of bin",
        "; pass weights of dtype=float" if dtype is None else "; pass dtype=float", max(axis, 0),
        <int>len(indices.arrays))


cdef cnp.ndarray accumulate(
    Indices indices, cnp.ndarray weights, cnp.dtype dtype, Request request, cnp.dtype result
):
    """The totals in `dtype`, or in that of the `result` if only that holds them."""
    cdef cnp.ndarray totals, x = indices.arrays[0]
    cdef Bounds bounds
    cdef Extent seen
    if request.axis < 0 and indices.ignores is None:
        totals = count_small(x, weights, request.shortest, request.longest, dtype is FLOAT64)
        if totals is not None:
            return totals
    largest = None
    if request.shortest < request.longest:
        totals = count_by_guess(indices, request) if weights is None else None
        if totals is not None:
            return totals
        bounds = indices.bounds(0, 0)
        seen = extent_of(x, &bounds)
        if seen.low < 0:
            indices.verify(&request.shortest)
        if seen.found:
            largest = seen.high
    length, cause, value = choose_length(request.shortest, request.longest, largest)
    totals = new_totals(x, request.axis, length, dtype, cause, value)
    ignored = indices.ignores and indices.ignores[0]
    cdef bint cleared = ignored is not None and 0 <= ignored < length and (
        weights is None or is_inexact(array_kind(totals)))  # an ignored sum must not overflow
    if cleared:  # to count an entry is quicker than to pick it out
        indices = indices.copy()
        indices.ignores = None
    if request.ordered:
        add_up(totals, request.axis, indices, weights, True)
    else:
        totals = add_up_exactly(totals, request.axis, indices, weights, result)
    if cleared:
        totals[(slice(None),) * max(request.axis, 0) + (ignored,)] = 0
    return totals


cdef cnp.ndarray count_values(cnp.ndarray x, cnp.ndarray weights, object minlength):
    """NumPy's bincount: any weights are summed in float64, in input order."""
    cdef Request request = Request(minlength, INT64_MAX, -1, True)
    return accumulate(new_indices("x", x, False, True, table.DROP_ABOVE, None), weights,
                      INT64 if weights is None else FLOAT64, request, None)


cdef cnp.dtype accumulator_for(cnp.ndarray weights):
    return INT64 if weights is None else dtype_of(
        accumulator_kind(number_kind(weights.dtype, "weights")))


cdef inline Request read_lengths(object minlength, object maxlength) except *:
    cdef Request request = Request(
        0 if minlength is None else as_size(minlength, "minlength"),
        INT64_MAX if maxlength is None else as_size(maxlength, "maxlength"), -1, False)
    if request.shortest > request.longest:
        raise ValueError(f"minlength = {minlength} must not exceed maxlength = {maxlength}")
    if request.shortest == INT64_MAX:
        require_room(8.0 * minlength, "minlength is {}", minlength)
    return request


cdef tuple read_operands(Request* request, x, weights, dtype, axis, bint binary_output, ignore):
    """The values, the weights or None, and the dtypes of the totals and of the result."""
    cdef Indices indices = new_indices("x", x, False, True, table.DROP_ABOVE, ignore)
    if axis is not None:
        request.axis = as_axis(axis, (<cnp.ndarray>indices.arrays[0]).ndim)
    cdef cnp.ndarray amounts = None if weights is None else as_array(weights, "weights")
    cdef cnp.dtype accumulator = accumulator_for(amounts)
    cdef cnp.dtype result = accumulator if dtype is None else as_dtype(dtype)
    if binary_output and weights is not None:
        raise ValueError("binary_output gives only 0 or 1, so weights must be None")
    number_kind(result, "dtype")
    if not binary_output:
        require_convertible(accumulator, result, "the result")
    return indices, amounts, accumulator, result


# Public as it is: a Python wrapper would take a third of a small call.
@cython.binding(True)
def bincount(
    x, weights=None, minlength=0, maxlength=None, dtype=None, *, axis=None, binary_output=False,
    ignore=None
):
    """Count each non-negative integer, or sum its weights.

    Parameters
    ----------
    x : array_like of int or bool
        The values, of any shape.
    weights : array_like
        Broadcasts to `x`. Integer and bool weights are summed exactly in int64 (uint64 for
        uint64), floats in float64, and complex numbers in complex128.
    minlength, maxlength : int
        The length is ``min(maxlength, max(minlength, largest + 1))``, and values past it are
        dropped. Equal bounds fix the length.
    dtype : data-type
        The result is converted to this once, at the end. A count that does not fit is an error.
    axis : int
        Count along this axis, and replace it with the bins. By default `x` is flattened.
    binary_output : bool
        Give 1 for a value that occurs, and 0 otherwise. It allows ``dtype=bool``.
    ignore : int
        A value to leave out, which may be negative.

    Returns
    -------
    ndarray

    Raises
    ------
    ValueError
        For a negative value that is not ignored.
    OverflowError
        For a sum of integers that does not fit 64 bits, unless `dtype` is a float.

    Examples
    --------
    >>> bincount([0, 6, 1, 1], maxlength=3)
    array([1, 2, 0])
    >>> bincount([[0, 2, 2], [1, 1, -1]], axis=-1, ignore=-1)
    array([[1, 0, 2],
           [0, 2, 0]])
    """
    cdef Request request = read_lengths(minlength, maxlength)
    if dtype is None and axis is None and ignore is None and not binary_output:
        totals = count_small(x, weights, request.shortest, request.longest, False)
        if totals is not None:
            return totals
    indices, amounts, accumulator, result = read_operands(
        &request, x, weights, dtype, axis, binary_output, ignore)
    totals = accumulate(indices, amounts, accumulator, request, result)
    if binary_output:
        return np.minimum(totals, 1, out=totals).astype(result, copy=False)
    return converted(totals, result, "the result")
