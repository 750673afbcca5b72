"""The seven in-place scatters: their rules for dtypes and for overlapping memory."""

cdef str ABOUT_NEGATIVES = (
    'A negative index counts from the end only with mode="wrap", or in cyops.compat.add.at and its '
    "like, which follow NumPy. To skip it, pass it as ignore.")


cdef inline Recipe recipe_for(Op op, Kind cell, cnp.ndarray updates, cnp.ndarray scale) except *:
    cdef Recipe recipe = plain_recipe(op, cell, True, False)
    cdef Kind value = array_kind(updates)
    if scale is not None:
        value = kind_of(product_dtype(updates.dtype, scale.dtype))
    if is_inexact(cell):
        recipe.loaded = value if cell == Kind.F64 and value == Kind.F32 else promoted(cell, value)
    recipe.product = product_kind(value, cell)
    if (scale is not None and is_integer(value) and is_inexact(cell) and size_of(value) == 8
            and not may_wrap(updates, largest_magnitude(scale))):
        recipe.product = value  # float64 would round the factors, and then their product
    return recipe


cdef inline bint computes_times(Op op, cnp.dtype dtype) except -1:
    return is_time(dtype) and not rules_of(op).takes(Kind.OPAQUE)


cdef int scatter_checked(
    Op op, cnp.ndarray target, int axis, Indices indices, cnp.ndarray updates, cnp.ndarray scale
) except -1:
    """Scatter updates whose dtype is known to suit the target's."""
    cdef Kind cell = Kind.TIME if computes_times(op, target.dtype) else array_kind(target)
    cdef Recipe recipe = recipe_for(op, cell, updates, scale)
    indices = indices.clear_of(target)
    updates, scale = apart_from(updates, target), apart_from(scale, target)
    batch = as_batch_of_rows(target, axis, indices)
    if batch is None:
        return scatter_into(&recipe, target, axis, indices, updates, "updates", scale)
    note(BY_BATCHING)
    try:
        return scatter_into(&recipe, batch[0], target.ndim - 1, batch[1], updates, "updates", scale)
    except IndexError as error:
        if not is_refusal(error):
            raise
    return indices.explain_failure(<intp*>target.shape + axis)  # in the caller's own terms


cdef int require_op(Op op, cnp.dtype dtype) except -1:
    cdef OpRules rules = rules_of(op)
    if rules.takes(Kind.OPAQUE):
        return require_fixed_width(dtype, "target")
    if not rules.takes(Kind.TIME if is_time(dtype) else number_kind(dtype, "target")):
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
    if is_python_scalar(updates) or kind_of(dtype) == Kind.OPAQUE:
        return value_as(updates, dtype, "updates")
    if not is_inexact(kind_of(dtype)) and is_column(updates):
        updates = column_reader().read_updates(updates, "updates", dtype)
    cdef cnp.ndarray array = as_array(updates, "updates")
    if cnp.PyArray_SIZE(array) == 0 and isinstance(updates, (list, tuple)):
        return array.astype(dtype)
    # These are written by hand, as a Python scalar is, and have no dtype that was chosen to wrap.
    cdef bint literal = isinstance(updates, (list, tuple, range, np.generic))
    if literal and (array.descr.kind == c"O" or array_kind(array) == Kind.F64 and (
            is_integer(kind_of(dtype)))):
        array = as_large_integers(updates, array, dtype)
    number_kind(array.dtype, "updates")
    if literal or rules_of(op).picks:
        require_fit(array, dtype, "updates")
    if literal or op == Op.ASSIGN:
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
        gathered = first_axis + source.ndim - rank  # the layout refuses one that is missing
        entries = entries.with_gather(gather, source.shape[gathered] if gathered >= 0 else 0)
    return entries, source, factors


cdef double largest_time(cnp.ndarray times) except -1:
    cdef Bounds bounds = Bounds(0, Mode.RAISE, True, NAT, False)
    cdef Extent seen = extent_as(times, Kind.I64, &bounds)
    return max(-<double>seen.low, <double>seen.high)


cdef bint may_leave_range(
    cnp.ndarray times, int axis, Indices indices, cnp.ndarray updates
) except -1:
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
        places = [each % size if indices.mode == Mode.WRAP else np.clip(each, 0, size - 1)
                  for each, size in zip(places, sizes)]
        places = [np.asarray(each, np.intp) for each in places]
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
            and as_mode(mode) >= 0 and scatter_if_short(op, target, indices, updates)):
        return target
    cdef cnp.ndarray written = as_writable(target, "target")
    require_op(op, written.dtype)
    if written is not target:
        require_units_of_updates(target, updates, scale, op in (Op.MUL, Op.DIV))
    cdef int first_axis = as_axis(axis, written.ndim)
    cdef Indices entries = new_indices("indices", indices, True, False, <Mode>as_mode(mode), ignore)
    entries.advice = ABOUT_NEGATIVES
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

    The result has the same bits as this loop, on any number of threads:

        for k in np.ndindex(indices.shape):
            target[indices[k]] += updates[k]

    An index chooses a whole slice along `axis`, as in torch's ``index_add_``. Where each element
    has an index of its own, as in torch's ``scatter_add_``, give all its coordinates:
    ``scatter_add(target, (np.arange(len(i))[:, None], i), updates)``.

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
    return scatter(Op.ADD, target, indices, updates, axis, mode, ignore, gather, scale)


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
    return scatter(Op.SUB, target, indices, updates, axis, mode, ignore, gather, scale)


@cython.binding(True)
def scatter_mul(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Multiply by updates in place; on bool, AND. The arguments are those of `scatter_add`.

    Examples
    --------
    >>> scatter_mul(np.ones(2), [1, 1], [3.0, 4.0])
    array([ 1., 12.])
    """
    return scatter(Op.MUL, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_div(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Divide a float or complex target in place. The arguments are those of `scatter_add`.

    Examples
    --------
    >>> scatter_div(np.ones(2), [1, 1], [2.0, 4.0])
    array([1.   , 0.125])
    """
    return scatter(Op.DIV, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_min(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Keep the smallest value in place. The arguments are those of `scatter_add`.

    NaN propagates, and a tie keeps the target's value.

    Examples
    --------
    >>> scatter_min(np.full(2, 5), [1, 1, 0], [3, 4, 9])
    array([5, 3])
    """
    return scatter(Op.MIN, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_max(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Keep the largest value in place. The arguments are those of `scatter_add`.

    NaN propagates, and a tie keeps the target's value.

    Examples
    --------
    >>> scatter_max(np.full(2, 5), [1, 1, 0], [3, 4, 9])
    array([9, 5])
    """
    return scatter(Op.MAX, target, indices, updates, axis, mode, ignore, None, None)


@cython.binding(True)
def scatter_update(target, indices, updates, *, axis=0, mode="raise", ignore=None):
    """Assign updates in place; the last one wins. The arguments are those of `scatter_add`.

    The target may have any fixed-width dtype, strings included.

    Examples
    --------
    >>> scatter_update(np.zeros(2), [1, 1, 1], [4.0, 5.0, 6.0])
    array([0., 6.])
    """
    return scatter(Op.ASSIGN, target, indices, updates, axis, mode, ignore, None, None)


def read_updates(str op, updates, cnp.dtype dtype not None, /):
    """For other array libraries: a list or a scalar, under the rules for a target of this dtype."""
    for rules in by_code:
        if rules is not None and (<OpRules>rules).name == op:
            require_op((<OpRules>rules).code, dtype)
            return as_updates((<OpRules>rules).code, updates, dtype)
