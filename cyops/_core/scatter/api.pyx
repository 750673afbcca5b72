"""The seven in-place scatters: their rules for dtypes and for overlapping memory."""
cimport cython
cimport numpy as cnp

from cyops._core.base.arguments cimport (
    apart_from,
    as_array,
    as_axis,
    as_mode,
    as_writable,
    may_overlap,
    number_kind,
    overlaps_itself,
    require_fixed_width,
    shape_of,
    stretches_of,
)
from cyops._core.base.conversions cimport (
    as_scale,
    is_python_scalar,
    product_dtype,
    require_convertible,
    require_finite_fit,
    require_fit,
    value_as,
    write_plain_scalar,
)
from cyops._core.base.cyops_pool cimport report, tuning
from cyops._core.base.decoding cimport Indices, new_indices
from cyops._core.base.dtypes cimport (
    array_kind,
    is_inexact,
    is_integer,
    is_time,
    kind_of,
    product_kind,
    promoted,
    size_of,
)
from cyops._core.base.foreign cimport column_reader, is_column, require_units_of_updates
from cyops._core.base.overflow cimport largest_magnitude, may_wrap
from cyops._core.base.walking cimport extent_as
from cyops._core.scatter.counting cimport count_into
from cyops._core.scatter.ops cimport OpRules, rules_of
from cyops._core.scatter.stages cimport Recipe, plain_recipe
from cyops._core.scatter.strategy cimport scatter_into
from cyops._loops.base cimport table
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport (
    BLOCK,
    MAX_DIMS,
    Bounds,
    Extent,
    GridRun,
    Kind,
    Mode,
    Op,
    Run,
    loops,
)

import numpy as np

from cyops._core.scatter.times import scatter_or_refuse

cnp.import_array()

cdef enum:
    MOST_COUNTED_CELLS = 1 << 18  # 2 MB of counts, which bounds the scratch


cdef inline bint is_vector(object value) noexcept:
    return (cnp.PyArray_CheckExact(value) and (<cnp.ndarray>value).ndim == 1
            and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>value))


cdef inline bint are_plain_indices(object value, cnp.ndarray cells, int axis) noexcept:
    """Whether they are a short, packed vector, in range on that axis."""
    if not is_vector(value):
        return False
    cdef cnp.ndarray index = <cnp.ndarray>value
    cdef Kind kind = array_kind(index)
    cdef Bounds bounds = Bounds(0, table.RAISE, False, 0, False)
    cdef Extent seen = Extent(0, 0, False)
    if not (kind in (table.I32, table.I64) and index.shape[0] <= 4 * BLOCK
            and cnp.PyArray_IS_C_CONTIGUOUS(index)) or may_overlap(cells, index):
        return False
    loops.extent[<int>kind](index.data, index.shape[0], &bounds, &seen)
    return seen.low >= 0 and seen.high < <size_t>cells.shape[axis]


cdef bint scatter_small(Op op, object target, object indices, object updates) except -1:
    """Short, plain vectors, or a scalar update, need no plan, which would take longer than they do.

    A matrix takes a pair of index vectors. False, with nothing done, for any other call.
    """
    cdef bint paired = type(indices) is tuple and len(<tuple>indices) == 2
    if not (cnp.PyArray_CheckExact(target) and (<cnp.ndarray>target).ndim == 1 + paired
            and cnp.PyArray_ISBEHAVED(<cnp.ndarray>target) and tuning.direct):
        return False
    rows = (<tuple>indices)[0] if paired else indices
    columns = (<tuple>indices)[1] if paired else None
    cdef cnp.ndarray source, cells = <cnp.ndarray>target
    if not (are_plain_indices(rows, cells, 0) and not overlaps_itself(cells)
            and (not paired or are_plain_indices(columns, cells, 1))):
        return False
    cdef cnp.ndarray index = <cnp.ndarray>rows
    cdef Kind cell = array_kind(cells), update = cell
    cdef double[2] scalar
    cdef GridRun grid
    cdef Run* run = &grid.first
    run[0] = Run(cells.data, cells.strides[0], cells.shape[0], index.data, index.strides[0],
                 <char*>scalar, 0, index.shape[0], False)
    if is_vector(updates):
        source = <cnp.ndarray>updates
        if source.shape[0] != run.count or may_overlap(cells, source):
            return False
        run.source, run.source_step, update = source.data, source.strides[0], array_kind(source)
    elif not write_plain_scalar(updates, cells.descr, scalar):
        return False
    if op == table.ASSIGN and cell != update:  # a value may not fit
        return False
    if op == table.ASSIGN and cell == table.F16:
        cell = update = table.U16
    cdef bint wide = cnp.PyArray_ITEMSIZE(index) == 8
    cdef table.direct_loop loop = loops.direct[<int>op][<int>cell][<int>update][wide]
    if paired:
        if len(columns) != run.count or array_kind(<cnp.ndarray>columns) != array_kind(index):
            return False
        grid.columns = (<cnp.ndarray>columns).data
        grid.column_step, grid.column_count = cells.strides[1], cells.shape[1]
        loop = loops.direct_grid[<int>op][<int>cell][<int>update][wide]
    if loop == NULL:
        return False
    loop(NULL, NULL, NULL, run)
    if tuning.printing:
        report("scatter", "direct loop, on short vectors")
    return True


cdef bint is_counting(Op op, cnp.ndarray target, Indices indices, cnp.ndarray updates) except -1:
    """Whether one integer is added so often that counting its entries first is faster."""
    cdef intp[MAX_DIMS] shape
    cdef intp entries = 1, cells = cnp.PyArray_SIZE(target)
    cdef int d
    if not (updates.ndim == 0 and rules_of(op).linear and is_integer(array_kind(target))
            and len(indices.arrays) == target.ndim and indices.gather is None):
        return False
    for d in range(indices.read_shape(shape)):
        entries *= shape[d]
    return cells <= MOST_COUNTED_CELLS and entries >= 8 * cells + tuning.grain


cdef inline Recipe recipe_for(Op op, Kind cell, cnp.ndarray updates, cnp.ndarray scale) except *:
    cdef Recipe recipe = plain_recipe(op, cell, True, False)
    cdef Kind value = array_kind(updates)
    if scale is not None:
        value = kind_of(product_dtype(updates.dtype, scale.dtype))
    if is_inexact(cell):
        recipe.loaded = value if cell == table.F64 and value == table.F32 else promoted(cell, value)
    recipe.product = product_kind(value, cell)
    if (scale is not None and is_integer(value) and is_inexact(cell) and size_of(value) == 8
            and not may_wrap(updates, largest_magnitude(scale))):
        recipe.product = value  # float64 would round the factors, and then their product
    return recipe


cdef inline bint computes_times(Op op, cnp.dtype dtype) except -1:
    return is_time(dtype) and not rules_of(op).takes(table.OPAQUE)


cdef int scatter_checked(
    Op op, cnp.ndarray target, int axis, Indices indices, cnp.ndarray updates, cnp.ndarray scale
) except -1:
    """Scatter updates whose dtype is known to suit the target's."""
    if scale is None and axis == 0 and is_counting(op, target, indices, updates):
        counts = np.zeros(shape_of(target), np.int64)
        count_into(counts, 0, indices)
        steps = counts.astype(target.dtype) * updates.astype(target.dtype)
        rules_of(op).ufunc(target, steps, out=target)
        return 0
    cdef Kind cell = table.TIME if computes_times(op, target.dtype) else array_kind(target)
    cdef Recipe recipe = recipe_for(op, cell, updates, scale)
    return scatter_into(&recipe, target, axis, indices.clear_of(target),
                        apart_from(updates, target), "updates", apart_from(scale, target))


cdef int require_op(Op op, cnp.dtype dtype) except -1:
    cdef OpRules rules = rules_of(op)
    if rules.takes(table.OPAQUE):
        return require_fixed_width(dtype, "target")
    if not rules.takes(table.TIME if is_time(dtype) else number_kind(dtype, "target")):
        raise TypeError(f"target has dtype {dtype}, but scatter_{rules.name} needs {rules.needs}")
    return 0


cdef cnp.ndarray as_large_integers(object listed, cnp.ndarray read, cnp.dtype dtype):
    """Of integers that no one dtype holds, NumPy makes floats or objects. Others stay as `read`."""
    items = np.array(listed, object).ravel().tolist()
    if not all([is_python_scalar(item) for item in items]) or (
            is_integer(kind_of(dtype)) and not all([type(item) is int for item in items])):
        return read
    return np.reshape([value_as(item, dtype, "updates") for item in items], shape_of(read))


cdef cnp.ndarray as_updates(Op op, object updates, cnp.dtype dtype):
    if computes_times(op, dtype) and rules_of(op).linear:
        dtype = np.dtype(dtype.str.replace("M8", "m8"))  # only a duration can be added
    if is_python_scalar(updates) or kind_of(dtype) == table.OPAQUE:
        return value_as(updates, dtype, "updates")
    if not is_inexact(kind_of(dtype)) and is_column(updates):
        updates = column_reader().read_updates(updates, "updates", dtype)
    cdef cnp.ndarray array = as_array(updates, "updates")
    if cnp.PyArray_SIZE(array) == 0 and isinstance(updates, (list, tuple)):
        return array.astype(dtype)
    # These are written by hand, as a Python scalar is, and have no dtype that was chosen to wrap.
    cdef bint literal = isinstance(updates, (list, tuple, range, np.generic))
    if literal and (array.descr.kind == c"O" or array_kind(array) == table.F64 and (
            is_integer(kind_of(dtype)))):
        array = as_large_integers(updates, array, dtype)
    number_kind(array.dtype, "updates")
    if literal or rules_of(op).picks:
        require_fit(array, dtype, "updates")
    if literal or op == table.ASSIGN:
        require_finite_fit(array, dtype, "updates")
    return array


cdef cnp.ndarray workable(cnp.ndarray target):
    """The target, or a stand-in if its bytes cannot be written as they are."""
    if cnp.PyArray_ISBEHAVED(target) or cnp.PyDataType_HASFIELDS(target.descr):
        return target
    return target.astype(target.dtype.newbyteorder("="))


cdef inline tuple read_operands(
    Op op, cnp.ndarray cells, Indices entries, updates, axis, int first_axis, gather, scale
):
    """The entries with what they gather, the updates, and their factors or None."""
    cdef cnp.ndarray source = as_updates(op, updates, cells.dtype)
    cdef cnp.ndarray factors = None
    if scale is not None:
        number_kind(source.dtype, "with scale, updates")
        factors = as_scale(scale, source.dtype)
        require_convertible(
            product_dtype(source.dtype, factors.dtype), cells.dtype, "updates * scale")
    else:
        require_convertible(source.dtype, cells.dtype, "updates")
    if gather is not None:
        rank = cells.ndim - len(entries.arrays) + 1
        if source.ndim != rank and axis >= 0:
            raise ValueError(
                f"updates has shape {shape_of(source)}, but with gather it must have {rank} axes")
        gathered = first_axis + source.ndim - rank  # the plan refuses one that is missing
        entries = entries.with_gather(gather, source.shape[gathered] if gathered >= 0 else 0)
    return entries, source, factors


cdef double largest_time(cnp.ndarray times) except -1:
    cdef Bounds bounds = Bounds(0, table.RAISE, True, NAT, False)
    cdef Extent seen = extent_as(times, table.I64, &bounds)
    return max(-<double>seen.low, <double>seen.high)


cdef bint may_leave_range(cnp.ndarray times, int axis, Indices indices, cnp.ndarray updates) except -1:
    """Whether durations might take a cell past either end. Of a large target few are read."""
    cdef intp[MAX_DIMS] shape
    cdef double entries = 1, slots = 1
    cdef int d
    for d in range(indices.read_shape(shape)):
        entries *= shape[d]
    sizes = shape_of(times)[axis:axis + len(indices.arrays)]
    for size in sizes:
        slots *= size
    if slots > 16 * entries and len(sizes) == len(indices.arrays):
        places = [np.asarray(array).astype(object if array.dtype == np.uint64 else np.int64)
                  for array in indices.arrays]
        places = [np.asarray(each % size if indices.mode == table.WRAP else np.clip(each, 0, size - 1), np.intp)
                  for each, size in zip(places, sizes)]
        times = np.asarray(times[(*[slice(None)] * axis, *places)])
    return largest_time(times) + entries * largest_time(updates) >= 0.99 * 2.0 ** 63


cdef int scatter_far_times(
    Op op, cnp.ndarray times, int axis, Indices indices, cnp.ndarray updates
) except -1:
    scatter_or_refuse(
        lambda target, values: scatter_checked(op, target, axis, indices, values, None), times,
        updates)
    return 0


cdef object scatter(Op op, target, indices, updates, axis, mode, ignore, gather, scale):
    if (ignore is None and gather is None and scale is None and type(axis) is int and axis == 0
            and as_mode(mode) >= 0 and scatter_small(op, target, indices, updates)):
        return target
    cdef cnp.ndarray written = as_writable(target, "target")
    require_op(op, written.dtype)
    if written is not target:
        require_units_of_updates(target, updates, scale, op in (table.MUL, table.DIV))
    cdef int first_axis = as_axis(axis, written.ndim)
    cdef Indices entries = new_indices("indices", indices, True, False, <Mode>as_mode(mode), ignore)
    cdef cnp.ndarray cells = workable(written)
    entries, source, factors = read_operands(
        op, cells, entries, updates, axis, first_axis, gather, scale)
    if cnp.PyDataType_HASFIELDS(cells.descr):
        entries, source = entries.clear_of(cells), apart_from(source, cells)
        for part, values in zip(stretches_of(cells), stretches_of(source)):
            scatter_checked(op, part, first_axis, entries, values, None)
    elif is_time(cells.descr) and rules_of(op).linear and may_leave_range(
            cells, first_axis, entries, source):
        scatter_far_times(op, cells, first_axis, entries, source)
    else:
        scatter_checked(op, cells, first_axis, entries, source, factors)
    if cells is not written:
        written[...] = cells
    return target


# Public as they are: a Python wrapper would take a third of a small call.
@cython.binding(True)
def scatter_add(
    target, indices, updates, *, axis=0, mode="raise", ignore=None, gather=None, scale=None
):
    """Add updates to the indexed parts of `target`, in place. Repeated indices accumulate.

    The result has the same bits as this loop, on any number of threads::

        for k in np.ndindex(indices.shape):
            target[indices[k]] += updates[k]

    Parameters
    ----------
    target : ndarray
        The writable array to update. If the call raises an error, it is unchanged.
    indices : array_like of int, or a tuple of them
        Positions along `axis`, of any shape. A tuple holds one array for each of the axes from
        `axis` on; they broadcast together.
    updates : array_like
        Broadcasts to the target's shape with the indexed axes replaced by the indices' shape.
    axis : int
        The first indexed axis.
    mode : {"raise", "drop", "clip", "wrap"}
        What an index outside ``[0, n)`` does. Negative indices count from the end only with
        ``"wrap"``.
    ignore : int, or a tuple of int and None
        Entries with this index are skipped, in range or not. A tuple if `indices` is one.
    gather : array_like of int
        Use ``np.take(updates, gather, axis)``, without making it. It has the indices' shape.
    scale : array_like
        Multiply the (gathered) updates by this, without a temporary. A scalar, or an array of
        the updates' full rank, such as ``w[:, None]``.

    Returns
    -------
    ndarray
        `target` itself.

    Raises
    ------
    IndexError
        For the first bad index in C order.
    TypeError
        If the updates would lose their kind: floats into integers, complex into real, or numbers
        into bool.

    Examples
    --------
    >>> scatter_add(np.zeros(3), [2, 0, 2], [1.0, 4.0, 8.0])
    array([4., 0., 9.])
    >>> truth, predicted = [0, 1, 255, 1], [0, 0, 1, 1]
    >>> scatter_add(np.zeros((2, 2), int), (truth, predicted), 1, ignore=(255, None))
    array([[1, 0],
           [1, 1]])
    """
    return scatter(table.ADD, target, indices, updates, axis, mode, ignore, gather, scale)


@cython.binding(True)
def scatter_sub(
    target, indices, updates, *, axis=0, mode="raise", ignore=None, gather=None, scale=None
):
    """Subtract updates in place. The arguments are those of `scatter_add`.

    Examples
    --------
    >>> scatter_sub(np.zeros(2), [1, 1], [1.0, 2.0], scale=0.5)
    array([ 0. , -1.5])
    """
    return scatter(table.SUB, target, indices, updates, axis, mode, ignore, gather, scale)


@cython.binding(True)
def scatter_mul(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Multiply by updates in place; on bool, AND. The arguments are those of `scatter_add`.

    Examples
    --------
    >>> scatter_mul(np.ones(2), [1, 1], [3.0, 4.0])
    array([ 1., 12.])
    """
    return scatter(table.MUL, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_div(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Divide a float or complex target in place. The arguments are those of `scatter_add`.

    Examples
    --------
    >>> scatter_div(np.ones(2), [1, 1], [2.0, 4.0])
    array([1.   , 0.125])
    """
    return scatter(table.DIV, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_min(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Keep the smallest value in place. The arguments are those of `scatter_add`.

    NaN propagates, and a tie keeps the target's value.

    Examples
    --------
    >>> scatter_min(np.full(2, 5), [1, 1, 0], [3, 4, 9])
    array([5, 3])
    """
    return scatter(table.MIN, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_max(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Keep the largest value in place. The arguments are those of `scatter_add`.

    NaN propagates, and a tie keeps the target's value.

    Examples
    --------
    >>> scatter_max(np.full(2, 5), [1, 1, 0], [3, 4, 9])
    array([9, 5])
    """
    return scatter(table.MAX, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_update(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Assign updates in place; the last one wins. The arguments are those of `scatter_add`.

    The target may have any fixed-width dtype, strings included.

    Examples
    --------
    >>> scatter_update(np.zeros(2), [1, 1, 1], [4.0, 5.0, 6.0])
    array([0., 6.])
    """
    return scatter(table.ASSIGN, target, indices, updates, axis, mode, ignore, None, None)
