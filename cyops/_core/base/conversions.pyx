"""Conversions between dtypes that never lose a value silently."""

cdef enum:
    NARROWED_RUN = 1 << 19  # 2 MB of float32, so that two threads seldom wait for one huge page

cdef dict CATEGORY_NAMES = {TRUTH: "bool", INTEGER: "an integer", REAL: "a float",
                            COMPLEX: "complex", NOT_A_NUMBER: "not a number"}
cdef dict ZEROS = {INTEGER: 0, REAL: 0.0, COMPLEX: 0j}
cdef object new_array = np.array, new_dtype = np.dtype


cdef bint is_python_scalar(object value) except -1:
    """Whether the value is a number without a dtype. np.float64 is a float, but has one."""
    return isinstance(value, (int, float, complex)) and not isinstance(value, numpy_scalar)


cdef Category python_category(object value) noexcept:
    if isinstance(value, int):
        return TRUTH if isinstance(value, bool) else INTEGER
    return REAL if isinstance(value, float) else COMPLEX


cdef cnp.dtype as_dtype(object value):
    try:
        return value if isinstance(value, cnp.dtype) else new_dtype(value)
    except TypeError:
        raise TypeError(f"dtype must be a NumPy data type, not {value!r}") from None


cdef int require_category(Category category, object source, cnp.dtype dtype, str name) except -1:
    if category > category_of(kind_of(dtype)):
        raise TypeError(
            f"{name} is {CATEGORY_NAMES[category]} ({source}), which cannot be converted to "
            f"dtype {dtype} without loss")
    return 0


cdef int require_convertible(cnp.dtype source, cnp.dtype dtype, str name) except -1:
    return require_category(category_of(kind_of(source)), source, dtype, name)


cdef int require_fit(cnp.ndarray integers, cnp.dtype dtype, str name) except -1:
    cdef Kind kind = array_kind(integers)
    if (not is_integer(kind) or not is_integer(kind_of(dtype))
            or cnp.PyArray_CanCastTo(integers.dtype, dtype)):
        return 0
    cdef Extent seen = extent_of(integers, NULL)
    cdef uint64_t most = UINT64_MAX >> (64 - 8 * dtype.itemsize + is_signed(kind_of(dtype)))
    cdef int64_t least = ~most if is_signed(kind_of(dtype)) else 0
    if seen.low < least or seen.high > most:
        worst = <object>seen.low if seen.low < least else <object>seen.high
        raise ValueError(f"{name} holds {worst}, which does not fit dtype {dtype}")
    return 0


cdef struct Narrowing:
    const char* wide
    char* narrow
    Kind wide_kind, narrow_kind
    intp count


cdef void narrow_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    cdef Narrowing* job = <Narrowing*>context
    cdef intp first = piece * NARROWED_RUN
    loops.convert[<int>job.wide_kind][<int>job.narrow_kind](
        job.narrow + first * size_of(job.narrow_kind), job.wide + first * size_of(job.wide_kind),
        min(job.count - first, <intp>NARROWED_RUN))
    stopped(worker, NARROWED_RUN)


cdef cnp.ndarray narrowed(cnp.ndarray wide, cnp.dtype dtype):
    """An accumulator in the result's dtype. With few entries, this is most of a reduction."""
    cdef cnp.ndarray narrow = allocate(
        wide.ndim, <intp*>wide.shape, dtype, False, "its dtype is {}", dtype)
    cdef Narrowing job = Narrowing(
        wide.data, narrow.data, array_kind(wide), kind_of(dtype), cnp.PyArray_SIZE(wide))
    cdef double cost = 0.4 * job.count  # 12 bytes at 30 GB/s
    require_conversion(job.wide_kind, job.narrow_kind)
    run(narrow_piece, &job, ceil_div(job.count, NARROWED_RUN), threads_for(cost), cost)
    return narrow


cdef cnp.ndarray converted(cnp.ndarray result, cnp.dtype dtype, str name):
    """The array in another numeric dtype. Floats round, to infinity if need be."""
    if dtype is None or cnp.PyArray_EquivTypes(result.dtype, dtype):
        return result
    require_convertible(result.dtype, dtype, name)
    require_fit(result, dtype, name)
    cdef bint narrows = kind_of(dtype) == Kind.F32 if array_kind(result) == Kind.I64 else (
        array_kind(result) in (Kind.F64, Kind.C128) and kind_of(dtype) != Kind.OPAQUE)
    if narrows and cnp.PyArray_ISCARRAY_RO(result) and dtype.isnative:
        return narrowed(result, dtype)
    if is_integer(array_kind(result)) and not is_half(kind_of(dtype)):  # nothing can overflow
        return result.astype(dtype)
    with np.errstate(all="ignore"):
        if is_half(array_kind(result)):  # the two half formats have no cast between them
            result = result.astype(np.float32)
        return result.astype(dtype)


cdef double overflow_threshold(Kind kind) noexcept:
    """The least magnitude that a kind does not reach: a float's rounds to infinity."""
    if not is_inexact(kind):
        return 2.0 ** (8 * size_of(kind) - is_signed(kind))
    if kind == Kind.F16:
        return 65520
    if kind in (Kind.F64, Kind.C128):
        return INFINITY
    return 2.0 ** 128 * (1 - 2.0 ** (-9 if kind == Kind.BF16 else -25))


cdef int require_finite_fit(cnp.ndarray values, cnp.dtype dtype, str name) except -1:
    """Refuse a finite value that an inexact dtype would store as infinity."""
    cdef double limit = overflow_threshold(kind_of(dtype))
    cdef int64_t low, high
    if not is_inexact(kind_of(dtype)) or overflow_threshold(array_kind(values)) <= limit:
        return 0
    for part in (values.real, values.imag) if is_complex(array_kind(values)) else (values,):
        low, high = finite_ordinals(part, Kind.F64)
        if low <= high and as_double(max(-low, high)) >= limit:
            worst = as_double(high) if high >= -low else -as_double(-low)
            raise ValueError(f"{name} holds {worst}, which does not fit dtype {dtype}")
    return 0


cdef bint write_plain_scalar(object value, cnp.dtype dtype, void* out) except -1:
    """The common scalars, which surely fit, without NumPy's slower way. False for any other."""
    cdef Kind kind = kind_of(dtype)
    cdef double real
    cdef int64_t whole
    if kind == Kind.OPAQUE or not cnp.PyArray_ISNBO(dtype.byteorder):
        return False
    if Py_TYPE(value) == dtype.typeobj and kind != Kind.BF16:
        memcpy(out, <char*><void*>value + sizeof(PyObject), size_of(kind))  # as PyArrayScalar_VAL
    elif type(value) is float and is_inexact(kind) and not is_half(kind) and (
            fabs(<double>value) <= FLT_MAX):
        real = value
        loops.convert[<int>Kind.F64][<int>kind](out, &real, 1)
    elif type(value) is int and kind != Kind.BOOL and not is_half(kind) and 0 <= value <= 127:
        whole = value
        loops.convert[<int>Kind.I64][<int>kind](out, &whole, 1)
    else:
        return False
    return True


cdef cnp.ndarray python_scalar_as(object value, cnp.dtype dtype, str name):
    cdef Kind kind = kind_of(dtype)
    require_category(python_category(value), value, dtype, name)
    try:
        if not is_inexact(kind):
            return new_array(value, dtype)
        number = value if isinstance(value, complex) else float(value)
        if abs(number) <= 65504:  # the largest float16: no dtype can overflow
            return new_array(number, dtype)
    except OverflowError:
        raise ValueError(f"{name} = {value} does not fit dtype {dtype}") from None
    return value_as(new_array(number), dtype, name)


cdef cnp.ndarray text_as(object value, cnp.dtype dtype, str name):
    cdef cnp.ndarray text = as_array(
        column_reader().read_strings(value, name) if is_column(value) else value, name)
    if text.size and text.descr.kind not in b"SU":
        raise TypeError(f"{name} has dtype {text.dtype}, but must hold strings for dtype {dtype}")
    if text.dtype == dtype:
        return text
    text = unbroadcast(text)
    width = dtype.itemsize // (4 if dtype.kind == c"U" else 1)
    longest = np.strings.str_len(text).max() if text.size else 0
    if longest > width:
        raise ValueError(f"{name} holds a string of length {longest}, too long for dtype {dtype}")
    return text.astype(dtype)


cdef cnp.ndarray records_as(object tuples, object dtype, str name):
    """Field by field, since NumPy would cut strings and truncate floats on the way."""
    given = np.asarray(tuples, [(field, object, dtype[field].shape) for field in dtype.names])
    refuse_hidden(tuples, given, name)
    records = np.zeros(given.shape, dtype)
    for field in dtype.names if records.size else ():
        records[field] = value_as(given[field].tolist(), dtype[field].base, f"{name}[{field!r}]")
    return records


@functools.lru_cache
def _small_format(dtype):
    """Whether it holds only integers, its range, and the size from which a cast saturates."""
    with np.errstate(all="ignore"):
        held = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float64)
    finite = np.unique(held[np.isfinite(held)])
    largest, below = finite[::-1][:2]
    saturation = largest + (largest - below) / 2 if np.isfinite(held).all() else np.inf
    return np.array_equal(held, np.round(held)), float(finite[0]), float(largest), saturation


cdef cnp.ndarray small_number_as(object value, cnp.dtype dtype, str name):
    """For formats of one byte, such as int4 and float8, whose casts wrap, saturate or give NaN."""
    whole, least, largest, saturation = _small_format(dtype)
    if type(value) in (int, int if whole else float) and least <= value <= largest:
        return new_array(value if whole else float(value), dtype)
    if type(value) is int and value.bit_length() >= 63:
        raise ValueError(f"{name} = {value} does not fit dtype {dtype}")
    cdef cnp.ndarray given = as_array(value, name)
    if given.dtype == dtype or given.size == 0:
        return given.astype(dtype, copy=False)
    if not np.can_cast(given.dtype, np.int64 if whole else float, "same_kind"):
        raise TypeError(f"{name} has dtype {given.dtype}, which cannot be converted to {dtype}")
    stored = unbroadcast(given)
    with np.errstate(all="ignore"):
        if kind_of(given.dtype) in (Kind.BF16, Kind.OPAQUE):  # few casts join two added formats
            stored = stored.astype(np.float64)
        result = stored.astype(dtype)
        if not least <= stored.min() <= stored.max() <= largest:
            wide, back = stored.astype(np.float64), result.astype(np.float64)
            rounded = not whole and np.isfinite(back) & (abs(wide) < saturation)
            lost = wide[~(rounded | (back == wide) | np.isnan(back) & np.isnan(wide))]
            if lost.size:
                raise ValueError(f"{name} holds {lost[0]:g}, which does not fit dtype {dtype}")
    return result if stored is given else np.broadcast_to(result, (<object>given).shape)


cdef cnp.ndarray opaque_as(object value, cnp.dtype dtype, str name):
    if dtype.kind in b"SU":
        return text_as(value, dtype, name)
    if cnp.PyTypeNum_ISUSERDEF(dtype.type_num) and dtype.itemsize == 1:
        return small_number_as(value, dtype, name)
    if isinstance(value, (list, tuple)) or not (hasattr(value, "__array__") or is_column(value)):
        if cnp.PyDataType_HASFIELDS(dtype):
            return records_as(value, dtype, name)
        read = (column_reader().times.read_times(value, dtype, name) if is_time(dtype)
                else np.asarray(value, dtype))
        refuse_hidden(value, read, name)
        value = read
    cdef cnp.ndarray array = as_array(value, name)
    if array.dtype == dtype:
        return array
    if not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"{name} has dtype {array.dtype}, which cannot be converted to {dtype}")
    require_fit(array, new_dtype(np.int64) if is_time(dtype) else dtype, name)
    array = unbroadcast(array)
    result = array.astype(dtype)
    if ((result.astype(array.dtype) != array) & (array == array)).any():
        raise ValueError(f"{name} has dtype {array.dtype}, and a value that does not fit {dtype}")
    return result


cdef cnp.ndarray value_as(object value, cnp.dtype dtype, str name):
    """A caller's scalar or array in the dtype. Here a finite value may not become infinite."""
    if kind_of(dtype) == Kind.OPAQUE:
        return opaque_as(value, dtype, name)
    if is_python_scalar(value):
        return python_scalar_as(value, dtype, name)
    cdef cnp.ndarray array = as_array(value, name)
    cdef cnp.ndarray result = converted(array, dtype, name)
    if result is not array and is_inexact(kind_of(dtype)):
        for before, after in (array.real, result.real), (array.imag, result.imag):
            lost = np.isfinite(before) & np.isinf(after)
            if lost.any():
                raise ValueError(f"{name} = {array[lost][0]} does not fit dtype {dtype}")
    return result


cdef bint are_weights(cnp.ndarray weights) except -1:
    """Read as integers, the floats from 0 up to infinity are one range. That leaves only -0."""
    cdef Kind kind = array_kind(weights)
    if not is_inexact(kind):
        return kind == Kind.BOOL or extent_of(weights, NULL).low >= 0
    cdef Bounds bounds = Bounds(0, Mode.RAISE, True, UINT64_MAX << 8 * size_of(kind) - 1, False)
    cdef Extent seen = extent_as(weights, kind_for(c"i", size_of(kind)), &bounds)
    return seen.low >= 0 and seen.high < infinity_bits(kind)


cpdef cnp.ndarray check_weight_values(cnp.ndarray weights, str name="weights"):
    if category_of(array_kind(weights)) > REAL:
        raise TypeError(f"{name} has dtype {weights.dtype}, but must be real")
    if are_weights(weights):
        return weights
    stored = unbroadcast(weights)
    with np.errstate(all="ignore"):
        first = np.argmin((stored >= 0) & np.isfinite(stored))
    where = np.unravel_index(first, (<object>stored).shape)
    raise about_item(
        ValueError, name, where, f"= {weights[where]}, but must be finite and non-negative")


cdef cnp.ndarray as_scale(object scale, cnp.dtype values):
    """The factors as an array. A Python scalar takes the dtype that NumPy would multiply in."""
    if is_python_scalar(scale):
        if python_category(scale) > category_of(kind_of(values)):
            values = (np.zeros(0, values) * ZEROS[python_category(scale)]).dtype
        return python_scalar_as(scale, values, "scale")
    cdef cnp.ndarray factors = as_array(scale, "scale")
    number_kind(factors.dtype, "scale")
    return factors


cdef cnp.dtype product_dtype(cnp.dtype values, cnp.dtype scale):
    if values is scale:
        return values
    if min(values.itemsize, scale.itemsize) == 1:  # NumPy has no loop for the bfloat16 of tensors
        for dtype in (values, scale):
            if kind_of(dtype) == Kind.BF16:
                return dtype
    return np.multiply.resolve_dtypes((values, scale, None))[2]


# The same rules, for the parts of the package that are written in Python.

def convert_result(result, cnp.dtype dtype not None, /):
    return converted(as_array(result, "the result"), dtype, "the result")


def convert_value(value, cnp.dtype dtype not None, str name, /):
    return value_as(value, dtype, name)


def dtype_of_product(cnp.dtype values not None, cnp.dtype scale not None, /):
    return product_dtype(values, scale)


def read_scale(scale, cnp.dtype values not None, /):
    return as_scale(scale, values)
