"""Runs on the kernels those calls of `ufunc.at` and `np.bincount` whose bits they reproduce."""

cdef object ndarray = np.ndarray, memmap = np.memmap, numpy_scalar = np.generic
cdef object numpy_bincount = np.bincount
cdef frozenset QUIET = frozenset(["ignore", "warn"])
cdef bint SCALARS_ARE_WEAK = np.lib.NumpyVersion(np.__version__) >= "2.6.0.dev0"  # in `ufunc.at`
cdef object unwatched = Context()  # in which NumPy gives no floating-point warnings
unwatched.run(np.seterr, all="ignore")
cdef object error_state = next(iter(unwatched))  # the variable in which `np.errstate` lives
cdef dict last_seen = {"quiet": None}


cdef cnp.ndarray plain_array(object value):
    """The value as an array that the kernels can read. None if NumPy must see the original."""
    if not cnp.PyArray_CheckExact(value):
        if type(value) is not memmap and not isinstance(value, (int, float, list, numpy_scalar)):
            # Other types may override ufuncs, or index in their own way.
            if hasattr(value, "__array_ufunc__") or not isinstance(value, (complex, range)):
                return None
        value = cnp.PyArray_FROM_OF(value, cnp.NPY_ARRAY_ENSUREARRAY)
    return None if array_kind(<cnp.ndarray>value) == Kind.OPAQUE else as_array(value, None)


cdef cnp.ndarray read_updates(object b, cnp.ndarray target):
    """The same, where a Python number has the dtype that this NumPy would give it."""
    cdef cnp.ndarray updates = plain_array(b)
    if not (SCALARS_ARE_WEAK and type(b) in (int, float, complex)) or updates is None or (
            updates.descr is target.descr or array_kind(target) == Kind.OPAQUE
            or category_of(array_kind(updates)) > category_of(array_kind(target))):
        return updates
    try:
        return unwatched.copy().run(np.array, b, target.dtype)
    except OverflowError:  # which a division does not raise
        return None


cdef bint errors_are_watched() except -1:
    """`np.geterr` takes a microsecond, so the last quiet state is remembered."""
    state = error_state.get(None)
    if state is not None and state is not last_seen["quiet"]:
        if not QUIET.issuperset(np.geterr().values()):
            return True
        last_seen["quiet"] = state
    return False


cdef bint has_numpy_bits(Op op, cnp.ndarray target, cnp.ndarray updates) except -1:
    cdef Kind cell = array_kind(target), value = array_kind(updates)
    cdef OpRules rules = rules_of(op)
    if (category_of(value) > category_of(cell) or not rules.takes(cell)
            or cell == Kind.BF16 or value == Kind.BF16):
        return False
    if is_inexact(cell):
        return rules.linear or not is_complex(cell)
    if cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(updates), cnp.PyArray_TYPE(target)):
        return True
    # Narrowing commutes with wrapping arithmetic, but NumPy mixes uint64 and signs as floats.
    return not rules.picks and cell != Kind.U64 and not (value == Kind.U64 and is_signed(cell))


cdef inline bint is_full_slice(object item) noexcept:
    return (type(item) is slice and (<slice>item).start is None and (<slice>item).stop is None
            and (<slice>item).step is None)


cdef bint run_at(OpRules rules, cnp.ndarray target, object index, object b) except -1:
    """False, with nothing changed, if NumPy has to take the call."""
    cdef Op op = rules.code
    cdef cnp.ndarray array, updates = read_updates(b, target)
    cdef tuple items = <tuple>index if type(index) is tuple else (index,)
    cdef Py_ssize_t axis = 0, end = len(items)
    if (updates is None or end > target.ndim or not cnp.PyArray_ISBEHAVED(target)
            or array_kind(target) == Kind.OPAQUE or not has_numpy_bits(op, target, updates)
            or may_overlap(updates, target)):
        return False
    while axis < end and is_full_slice(items[axis]):
        axis += 1
    while axis < end and is_full_slice(items[end - 1]):
        end -= 1
    arrays = []
    for item in items[axis:end]:
        array = None if type(item) is slice else plain_array(item)
        if (array is None or not is_integer(array_kind(array)) or may_overlap(array, target)
                or cnp.PyArray_SIZE(array) == 0):
            return False
        arrays.append(array)
    if not arrays or is_inexact(array_kind(target)) and errors_are_watched():
        return False
    if len(items) == 1 and scatter_if_short(op, target, array, updates):
        return True
    cdef Indices indices = Indices.__new__(Indices)
    indices.name, indices.mode, indices.arrays = "indices", Mode.FROM_END, tuple(arrays)
    try:
        scatter_checked(op, as_writable(target, "a"), <int>axis, indices, updates, None)
    except (IndexError, ValueError) as error:
        if not is_refusal(error):
            raise
        # NumPy raises its own error. It checks the indices only once, so it gets a private copy.
        rules.ufunc.at(target, (*items[:axis], *map(np.copy, arrays)), updates)
    return True


def at(ufunc, a, indices, tuple b, /):
    """`b` is a tuple of the operands, which may be empty: for NumPy, None is an operand too."""
    if isinstance(a, ndarray):
        if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>a):
            raise ValueError("a is read-only, but must be writable")
        if (len(b) == 1 and (cnp.PyArray_CheckExact(a) or type(a) is memmap)
                and run_at(rules_for(ufunc), a, indices, b[0])):
            return None
    return ufunc.at(a, indices, *b)


def bincount(x, weights, minlength, /):
    cdef cnp.ndarray values = plain_array(x)
    cdef cnp.ndarray amounts = None if weights is None else plain_array(weights)
    if (values is not None and values.ndim == 1 and values.shape[0]
            and category_of(array_kind(values)) <= INTEGER and array_kind(values) != Kind.U64
            and type(minlength) is int and 0 <= minlength < 2 ** 40
            and (weights is None or amounts is not None and amounts.ndim == 1
                 and amounts.shape[0] == values.shape[0]
                 and category_of(array_kind(amounts)) <= REAL)):
        try:
            return count_as_numpy(values, amounts, minlength)
        except MemoryError:
            if values.max() >= 2 ** 60 - 1:
                raise ValueError(f"x holds {values.max()}: the length overflows") from None
            raise
    if not hasattr(x, "__array_function__") or isinstance(x, ndarray):
        values = np.asarray(x)
        if (is_integer(array_kind(values))
                and extent_of(as_array(values, "x"), NULL).high == <uint64_t>INT64_MAX):
            raise ValueError(f"x holds {values.max()}: the length overflows")
    return numpy_bincount(x, weights, minlength)
