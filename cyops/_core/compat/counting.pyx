"""Runs on the kernels those calls of `np.bincount` whose bits they reproduce."""


cdef int refuse_longest(object x) except -1:
    """NumPy writes out of bounds if the length overflows."""
    if hasattr(x, "__array_function__") and not isinstance(x, ndarray):
        return 0
    cdef cnp.ndarray values = cnp.PyArray_FROM_OF(x, cnp.NPY_ARRAY_ENSUREARRAY)
    if values.itemsize == 8 and is_integer(array_kind(values)) and (
            extent_of(as_array(values, "x"), NULL).high == <uint64_t>INT64_MAX):
        raise ValueError(f"x holds {INT64_MAX}: the length overflows")
    return 0


cdef object count_if_plain(object x, object weights, object minlength):
    cdef cnp.ndarray values = plain_array(x)
    cdef cnp.ndarray amounts = None if weights is None else plain_array(weights)
    if values is None or amounts is None and weights is not None:
        return why_not_plain(x if values is None else weights)
    if category_of(array_kind(values)) > INTEGER or array_kind(values) == Kind.U64 or (
            amounts is not None and category_of(array_kind(amounts)) > REAL):
        return OTHER_DTYPE
    if values.ndim != 1 or values.shape[0] == 0 or amounts is not None and (
            amounts.ndim != 1 or amounts.shape[0] != values.shape[0]):
        return "the input is empty, or of another shape"
    if not ((type(minlength) is int or isinstance(minlength, np.integer))
            and 0 <= minlength < 2 ** 40):
        return "minlength is not covered"
    try:
        return count_as_numpy(values, amounts, minlength)
    except MemoryError:
        return "there are too many bins"
    except ValueError as error:
        if not is_refusal(error):
            raise
        (<Builtin>BINCOUNT).own(values.min(keepdims=True))  # for NumPy's own words
        raise


def bincount(x, /, weights=None, minlength=0):
    """The counts, or why NumPy must take the call."""
    found = count_if_plain(x, weights, minlength)
    if type(found) is str:
        refuse_longest(x)
    return found
