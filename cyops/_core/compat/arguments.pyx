"""Which arguments mean to NumPy no more than the arrays that they hold."""

cdef object ndarray = np.ndarray, memmap = np.memmap, numpy_scalar = np.generic

OWN_RULES = "an argument is of a type with rules of its own"
OTHER_DTYPE = "the dtypes are not covered"


cdef bint is_plain_series(object value) except -1:
    """pandas gives a ufunc the array that such a column holds."""
    return (type(value) is getattr(sys.modules.get("pandas"), "Series", None)
            and isinstance(value.dtype, np.dtype))


cdef cnp.ndarray plain_array(object value):
    """The value as an array that the kernels can read. None if NumPy must see the original."""
    if not cnp.PyArray_CheckExact(value):
        if type(value) is not memmap and not isinstance(value, (int, float, list, numpy_scalar)):
            # Other types may override ufuncs, or index in their own way.
            if not (type(value) in (complex, range) or is_plain_series(value)):
                return None
        value = cnp.PyArray_FROM_OF(value, cnp.NPY_ARRAY_ENSUREARRAY)
    return None if array_kind(<cnp.ndarray>value) == Kind.OPAQUE else as_array(value, None)


cdef str why_not_plain(object value):
    return OTHER_DTYPE if type(value) in (ndarray, list) else OWN_RULES


def holds_only_str(cnp.ndarray objects not None, /):
    """Other objects may have an equality that their order does not agree with."""
    cdef cnp.ndarray flat = cnp.PyArray_Ravel(objects, cnp.NPY_CORDER)
    cdef PyObject** items = <PyObject**>flat.data
    cdef intp i, count = flat.shape[0]
    for i in range(count):
        prefetch(items[min(i + 16, count - 1)])
        if items[i] == NULL or type(<object>items[i]) is not str:
            return False
    return True


def span_of_sample(cnp.ndarray integers not None, /):
    """The range of some items of a vector, which is at most that of all of them."""
    cdef cnp.ndarray sample = cnp.PyArray_Cast(integers[::len(integers) // 256 + 1], cnp.NPY_DOUBLE)
    cdef const double* items = <double*>sample.data
    cdef double low = items[0], high = items[0]
    cdef intp i
    for i in range(sample.shape[0]):
        low, high = min(low, items[i]), max(high, items[i])
    return high - low
