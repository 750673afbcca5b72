"""one_hot: its arguments, and the dtype of its two values."""

cdef dict ONE_AND_ZERO = {
    np.dtype(code).num: (np.ones((), code), np.zeros((), code)) for code in "?bBhHiIlLqQefdFD"}
cdef tuple DEFAULTS = ONE_AND_ZERO[np.dtype(np.float32).num]
cdef dict PYTHON_DTYPES = {
    TRUTH: np.dtype("?"), INTEGER: np.dtype("i4"), REAL: np.dtype("f4"), COMPLEX: np.dtype("c16")}
cdef dict PLAIN_DTYPES = {
    int: PYTHON_DTYPES[INTEGER], float: PYTHON_DTYPES[REAL],
    **{on.dtype.type: on.dtype for on, _ in ONE_AND_ZERO.values()}}


cdef object as_value(object value, str name):
    """A Python number or None as it is, and anything else as a 0-d array."""
    if value is None or is_python_scalar(value):
        return value
    cdef cnp.ndarray array = as_array(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be a scalar, but has shape {shape_of(array)}")
    require_fixed_width(array.descr, name)
    return array


cdef cnp.dtype infer_dtype(object on, object off):
    """Of values that `as_value` gave."""
    values = [on] if off is None else [off] if on is None else [on, off]
    typed = [(<cnp.ndarray>value).descr for value in values if cnp.PyArray_Check(value)]
    if not typed:
        category = max(python_category(values[0]), python_category(values[len(values) - 1]))
        if category == INTEGER and not all([-2 ** 31 <= value < 2 ** 31 for value in values]):
            return np.dtype(np.int64)
        return PYTHON_DTYPES[category]
    first, last = typed[0], typed[len(typed) - 1]
    if first is last:
        return first
    if first.kind in "SU" and first.kind == last.kind:
        return np.promote_types(first, last)
    if first != last:
        raise TypeError(
            f"on_value has dtype {first} and off_value {last}; make them equal, or pass dtype")
    return first


cdef tuple resolve_values(object on, object off, cnp.dtype dtype):
    """The two values, as 0-d arrays of the result's dtype."""
    require_same_units(on, "on_value", off, "off_value")
    if dtype is None or not cnp.PyDataType_HASFIELDS(dtype):
        on, off = as_value(on, "on_value"), as_value(off, "off_value")
    if dtype is None:
        dtype = infer_dtype(on, off)
    require_fixed_width(dtype, "the result")
    if (on is None or off is None) and category_of(kind_of(dtype)) == NOT_A_NUMBER and (
            dtype.kind not in b"fc"):
        raise TypeError(f"dtype {dtype} has no 1 and 0, so on_value and off_value are both needed")
    if dtype.itemsize == 0 and dtype.kind in b"SU":
        dtype = np.promote_types(np.asarray(on, dtype).dtype, np.asarray(off, dtype).dtype)
    cdef cnp.ndarray yes = value_as(True if on is None else on, dtype, "on_value")
    cdef cnp.ndarray no = value_as(False if off is None else off, dtype, "off_value")
    if yes.ndim or no.ndim:
        raise ValueError("on_value and off_value must be scalars")
    return yes, no


cdef inline int read_shape(intp* shape, cnp.ndarray labels, object depth, object axis) except -1:
    """Write the result's shape, and return its new axis."""
    cdef int d, new_axis = labels.ndim if axis is None else as_axis(axis, labels.ndim + 1)
    for d in range(labels.ndim):
        shape[d + (d >= new_axis)] = labels.shape[d]
    shape[new_axis] = as_size(depth, "depth")
    return new_axis


cdef inline cnp.dtype read_plain_values(object on, object off, object dtype, void* yes, void* no):
    """For a small call, to which their arrays would add half. None unless they are common ones."""
    cdef cnp.dtype wanted = PLAIN_DTYPES.get(type(on)) if dtype is None else as_dtype(dtype)
    if wanted is not None and type(on) is type(off) and (
            write_plain_scalar(on, wanted, yes) and write_plain_scalar(off, wanted, no)):
        return wanted
    return None


cdef inline tuple read_values(
    object on, object off, object dtype, cnp.ndarray out, int ndim, const intp* shape
):
    """The two values in the result's dtype, once `out` is known to suit the call."""
    cdef cnp.dtype wanted = None if dtype is None else as_dtype(dtype)
    cdef int d
    if out is not None:
        needed = tuple([shape[d] for d in range(ndim)])
        if shape_of(out) != needed:
            raise ValueError(f"out has shape {shape_of(out)}, but must have shape {needed}")
        if wanted is not None and wanted != out.dtype and not (
            wanted.itemsize == 0 and wanted.kind == out.descr.kind
        ):
            raise TypeError(f"dtype is {wanted}, but out has dtype {out.dtype}")
        wanted = out.dtype
    values = None
    if on is None and off is None:
        if wanted is None:
            values = DEFAULTS
        elif cnp.PyArray_ISNBO(wanted.byteorder):
            values = ONE_AND_ZERO.get(wanted.type_num)
    return <tuple>values if values is not None else resolve_values(on, off, wanted)


# Public as it is: a Python wrapper would take a third of a small call.
@cython.binding(True)
def one_hot(
    indices, depth, on_value=None, off_value=None, axis=-1, dtype=None, *, mode="drop", ignore=None,
    out=None
):
    """Encode labels along a new axis, with `on_value` at each label and `off_value` elsewhere.

    Parameters
    ----------
    indices : array_like of int or bool
    depth : int
        The length of the new axis.
    on_value, off_value : scalar
        By default 1 and 0. A dtype that is neither a number nor bool needs both.
    axis : int
        Where the new axis goes in the result.
    dtype : data-type
        Any fixed-width dtype. By default that of a NumPy-typed value; for Python scalars bool,
        int32 (int64 if it must), float32 or complex128; and with no values float32.
    mode : {"drop", "raise", "clip", "wrap"}
        What a label outside ``[0, depth)`` does. A dropped one gives only `off_value`.
    ignore : int
        A label that gives only `off_value`, in range or not.
    out : ndarray
        Is overwritten whole, and sets the dtype.

    Returns
    -------
    ndarray
        `out`, or a new C-contiguous array.

    Examples
    --------
    >>> one_hot([1, -1], 3)
    array([[0., 1., 0.],
           [0., 0., 0.]], dtype=float32)
    >>> one_hot([1, 0], 2, "yes", "no", axis=0)
    array([['no', 'yes'],
           ['yes', 'no']], dtype='<U3')
    """
    cdef cnp.ndarray on, off, result = None, array = as_index_array(indices, "indices", True)
    cdef Mode on_bad = <Mode>as_mode(mode)
    cdef intp[MAX_DIMS] shape
    cdef int ndim = array.ndim + 1, new_axis = read_shape(shape, array, depth, axis)
    if out is not None:
        result = as_writable(out, "out")
        require_same_units(out, "out", on_value, "on_value")
        require_same_units(out, "out", off_value, "off_value")
    cdef bint plain_call = out is None and ignore is None and new_axis == ndim - 1
    cdef double[2] yes, no
    cdef cnp.dtype plain = None
    if plain_call and on_value is not None:
        plain = read_plain_values(on_value, off_value, dtype, yes, no)
    if plain is not None and is_short(array, shape[new_axis], plain):
        result = write_short(array, on_bad, shape, plain, <char*>yes, <char*>no)
        if result is not None:
            return result
    on, off = read_values(on_value, off_value, dtype, result, ndim, shape)
    if plain_call and plain is None and is_short(array, shape[new_axis], off.descr):
        result = write_short(array, on_bad, shape, off.descr, on.data, off.data)
        if result is not None:
            return result

    cdef Indices labels = new_indices("indices", array, False, True, on_bad, ignore)
    if out is None:
        return write_new(labels, ndim, shape, new_axis, on, off, depth)
    labels.verify(&shape[new_axis])
    labels = labels.clear_of(result)
    on, off = apart_from(on, result), apart_from(off, result)
    if cnp.PyArray_IS_C_CONTIGUOUS(result) and not cnp.PyDataType_HASFIELDS(result.descr):
        write_into(plan_one_hot(ndim, shape, new_axis, off, CONTIGUOUS_OUT), labels, result,
                   new_axis, on, off)
        return out
    for part, on, off in zip(stretches_of(result), stretches_of(on), stretches_of(off)):
        part[...] = off
        write_into(
            plan_one_hot(ndim, shape, new_axis, off, FILLED_OUT), labels, part, new_axis, on, off)
    return out
