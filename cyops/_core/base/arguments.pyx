"""The rules that every function applies to its arrays, sizes and options."""

cdef extern from "Python.h":
    long long PyLong_AsLongLongAndOverflow(object integer, int* overflow)

cdef str RAISE = "raise", DROP = "drop"
cdef dict MODES = {RAISE: Mode.RAISE, DROP: Mode.DROP, "clip": Mode.CLIP, "wrap": Mode.WRAP}


cdef Kind number_kind(cnp.dtype dtype, str name) except? OPAQUE:
    cdef Kind kind = kind_of(dtype)
    if kind == Kind.OPAQUE:
        raise TypeError(
            f"{name} has dtype {dtype} ({(<object>dtype).type.__name__}), but must be bool, an "
            "integer, a float of up to 64 bits or a complex number of up to 128"
            + ("; cast objects to numbers, and of a sparse matrix pass .toarray()"
               if dtype.kind == c"O" else ""))
    return kind


cdef int require_fixed_width(cnp.dtype dtype, str name) except -1:
    if dtype.type_num > cnp.NPY_CLONGDOUBLE and (dtype.hasobject or dtype.subdtype):
        raise TypeError(f"{name} has dtype {dtype}, but must have a fixed-width dtype")
    return 0


cdef cnp.ndarray unbroadcast(cnp.ndarray array):
    """The view that holds each stored element once. It broadcasts back to the array."""
    cdef int d
    if cnp.PyArray_ISONESEGMENT(array):
        return array
    return array[tuple([slice(None if array.strides[d] else 1) for d in range(array.ndim)])]


cdef cnp.ndarray clean_copy(cnp.ndarray array):
    stored = unbroadcast(array)
    copy = stored.astype(array.dtype.newbyteorder("="))
    return copy if stored is array else np.broadcast_to(copy, shape_of(array))


cdef cnp.ndarray as_array(object value, str name):
    """An aligned, native-order array, with any strides."""
    cdef cnp.ndarray array = (
        <cnp.ndarray>value if type(value) is ndarray else from_other_type(value, name))
    if cnp.PyArray_ISBEHAVED_RO(array):
        return array
    return clean_copy(array)


cdef cnp.ndarray as_index_array(object value, str name, bint labels):
    """With `labels`, booleans count as 0 and 1."""
    if type(value) is not ndarray and is_column(value):
        value = column_reader().read_indices(value, name)
    cdef cnp.ndarray array = as_array(value, name)
    cdef Kind kind = array_kind(array)
    if is_integer(kind) or kind == Kind.BOOL and labels:
        return array
    if kind == Kind.BOOL:
        raise TypeError(
            f"{name} has dtype bool, but must hold integers; for a mask pass np.nonzero({name}), "
            f"and for labels np.asarray({name}).astype(np.uint8)")
    if isinstance(value, (list, tuple, range)) and cnp.PyArray_SIZE(array) == 0:
        return array.astype(np.int64)
    if name == "indices" and not labels and (value is ... or isinstance(value, slice)):
        raise TypeError(
            f"indices must hold integers, not {value!r}; to index a later axis pass axis=, or use "
            "cyops.compat.add.at, which takes any of NumPy's indices")
    raise TypeError(
        f"{name} has dtype {array.dtype}, but must hold integers; other labels get their numbers "
        "from cyops.factorize")


cdef intp span_within(cnp.ndarray array, intp stride, int axis) noexcept:
    """The bytes that axes with shorter steps cover. Of equal ones, those before `axis` count."""
    cdef intp step, span = cnp.PyArray_ITEMSIZE(array)
    cdef int d
    for d in range(array.ndim):
        step = magnitude(array.strides[d])
        span += step * (array.shape[d] - 1) if step < stride or step == stride and d < axis else 0
    return span


cdef bint overlaps_itself(cnp.ndarray array) except -1:
    cdef bint nested = True
    cdef intp stride
    cdef int d
    if cnp.PyArray_ISONESEGMENT(array) or cnp.PyArray_SIZE(array) == 0:
        return False
    for d in range(array.ndim):
        stride = magnitude(array.strides[d])
        nested &= array.shape[d] == 1 or stride >= span_within(array, stride, d)
    if nested or cnp.PyArray_NBYTES(array) > span_within(array, INT64_MAX, 0):
        return not nested
    # Interleaved axes, which only as_strided makes: compare the addresses themselves.
    offsets = np.zeros(1, np.int64)
    for d in range(array.ndim):
        offsets = np.add.outer(offsets, array.strides[d] * np.arange(array.shape[d])).ravel()
    return np.diff(np.sort(offsets)).min() < cnp.PyArray_ITEMSIZE(array)


cdef cnp.ndarray as_writable(object value, str name):
    """A plain ndarray over the same memory, safe to write each element of."""
    if type(value) is not ndarray:
        refuse_foreign(value, name, True)
        if not isinstance(value, ndarray):
            tensor = any([cls.__module__ == "torch" for cls in type(value).__mro__])
            raise TypeError(
                f"{name} must be a numpy.ndarray, not {type(value).__name__}: a copy would lose "
                "the writes; " + ("use cyops.torch, whose writes autograd sees" if tensor
                                  else "pass a dense NumPy array, and read the result from that"))
        value = np.asarray(value)
    cdef cnp.ndarray array = <cnp.ndarray>value
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError(f"{name} is read-only, but must be writable")
    if overlaps_itself(array):
        raise refusal(
            ValueError, f"{name} has elements that share memory, but each must have its own")
    return array


@functools.lru_cache
def _covered_stretches(dtype):
    """The dtype and the offset of each stretch of bytes that fields cover. None if all are."""
    covered = np.zeros(dtype.itemsize, BYTES)
    covered.view(dtype)[...] = np.full(dtype.itemsize, 255, BYTES).view(dtype)
    if covered.all():
        return None
    edges = np.flatnonzero(np.diff(covered != 0, prepend=False, append=False)).reshape(-1, 2)
    return [(np.dtype(f"V{end - start}"), start) for start, end in edges] or [([], 0)]


cdef list stretches_of(cnp.ndarray records):
    """Views without the gaps between fields, which in a view of some fields hold the others."""
    if cnp.PyArray_ITEMSIZE(records) == 0 or not cnp.PyDataType_HASFIELDS(records.descr):
        return [records]
    stretches = _covered_stretches(records.dtype)
    return [records] if stretches is None else [records.getfield(*each) for each in stretches]


cdef (size_t, size_t) address_range(cnp.ndarray array) noexcept:
    cdef size_t low = <size_t>array.data
    cdef size_t high = low + cnp.PyArray_ITEMSIZE(array)
    cdef intp reach
    cdef int d
    for d in range(array.ndim):
        reach = array.strides[d] * max(array.shape[d] - 1, 0)
        low += min(reach, 0)
        high += max(reach, 0)
    return low, high


cdef bint may_overlap(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef (size_t, size_t) first = address_range(a), second = address_range(b)
    return first[0] < second[1] and second[0] < first[1]


cdef cnp.ndarray apart_from(cnp.ndarray array, cnp.ndarray target):
    """The array, or a copy if writing to the target could change it."""
    return clean_copy(array) if array is not None and may_overlap(array, target) else array


cdef object as_integer(object value, str name):
    if type(value) is int:
        return value
    if not isinstance(value, numpy_scalar) and np.ndim(value):
        raise ValueError(f"{name} must be a scalar, but has shape {np.shape(value)}")
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"{name} must be an integer, not {type(value).__name__} {value!r}") from None


cdef inline intp saturated(object integer) noexcept:
    cdef int overflow
    cdef intp value = PyLong_AsLongLongAndOverflow(integer, &overflow)
    return overflow * INT64_MAX if overflow else value


cdef intp as_size(object value, str name) except -1:
    """A size beyond int64 is read as the largest int64, which nothing can allocate."""
    cdef intp size = saturated(as_integer(value, name))
    if size < 0:
        raise ValueError(f"{name} must be non-negative, not {value}")
    return size


cdef int as_axis(object value, int ndim) except -1:
    cdef intp axis = saturated(as_integer(value, "axis"))
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(operator.index(value), ndim)
    return <int>(axis + ndim if axis < 0 else axis)


cdef int as_mode(object value) except -1:
    if value is RAISE or value is DROP:  # the defaults
        return Mode.RAISE if value is RAISE else Mode.DROP
    mode = MODES.get(value) if isinstance(value, str) else None
    if mode is None:
        raise ValueError(f"mode must be 'raise', 'drop', 'clip' or 'wrap', not {value!r}")
    return mode


# The same rules, for the parts of the package that are written in Python.

def read_array(value, str name, /):
    return as_array(value, name)


def read_labels(value, str name, /):
    return as_index_array(value, name, True)


def read_size(value, str name, /):
    as_size(value, name)
    return as_integer(value, name)


def read_reals(value, str name, /):
    cdef cnp.ndarray array = as_array(value, name)
    if is_complex(number_kind(array.dtype, name)):
        raise TypeError(f"{name} has dtype {array.dtype}, but must be real")
    return array


def read_integer(value, str name, /):
    return as_integer(value, name)


def check_mode(value, /):
    as_mode(value)
