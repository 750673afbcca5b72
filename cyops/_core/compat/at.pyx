"""Runs on the kernels those calls of `ufunc.at` whose bits they reproduce."""

cdef enum:
    FEWEST_SAVED = 2000  # entries, which repay the copy that lets a call be undone

cdef frozenset UFUNCS = frozenset(
    [np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum])
cdef frozenset QUIET = frozenset(["ignore", "warn"])
cdef bint SCALARS_ARE_WEAK = np.lib.NumpyVersion(np.__version__) >= "2.6.0.dev0"  # in `ufunc.at`
cdef object unwatched = Context()  # in which NumPy gives no floating-point warnings
unwatched.run(np.seterr, all="ignore")
cdef object error_state = next(iter(unwatched))  # the variable in which `np.errstate` lives
cdef dict last_seen = {"quiet": None}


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


cdef inline bint is_basic(object item) noexcept:
    return item is None or item is Ellipsis or type(item) is slice


cdef bint would_be_aligned(object index, object b) except -1:
    """Whether both are columns, which pandas would join by their labels."""
    return (not cnp.PyArray_Check(index) and is_plain_series(index) and is_plain_series(b)
            and not index.index.equals(b.index))


cdef tuple indexed_view(cnp.ndarray target, tuple items):
    """Apply the slices. Returns the view, and the first of the adjacent axes that the arrays index.

    Where anything stands between two arrays, NumPy puts the axes of their entries first.
    """
    cdef int axis = 0, used = 0
    for item in items:
        used += item is not None and item is not Ellipsis
    slices, axes, places = [], [], []
    for item in items:
        if not is_basic(item):
            axes.append(axis)
            places.append(len(slices))
        slices.append(item if is_basic(item) else slice(None))
        axis += target.ndim - used if item is Ellipsis else 1
    view = np.asarray(target)[tuple(slices)]
    if places[len(places) - 1] - places[0] == len(places) - 1:
        return view, axes[0]
    return np.moveaxis(view, axes, range(len(axes))), 0


cdef bint may_well_overflow(Op op, cnp.ndarray target) noexcept:
    return is_inexact(array_kind(target)) and (
        op == Op.MUL or op == Op.DIV or array_kind(target) == Kind.F16)


cdef object cells_to_save(cnp.ndarray view, int axis, list arrays):
    """An index of all that the call may change. It is the whole view, if that is no larger."""
    slots = math.prod(shape_of(view)[axis:axis + len(arrays)])
    if slots <= max([array.size for array in arrays]):
        return ...
    return (*[slice(None)] * axis, *arrays)


cdef str run_at(ufunc, cnp.ndarray target, object index, object b, bint warns):
    """If it `warns`, a call that may have overflowed is undone, so that NumPy can warn of it."""
    cdef tuple items = <tuple>index if type(index) is tuple else (index,)
    cdef cnp.ndarray array, view = target
    cdef int axis = 0, used = 0, ellipses = 0
    if array_kind(target) == Kind.OPAQUE or not cnp.PyArray_ISBEHAVED(target):
        return "the target's dtype or flags are not covered"
    if is_inexact(array_kind(target)) and errors_are_watched():
        return "np.errstate watches for errors"
    arrays = []
    for item in items:
        used += item is not None and item is not Ellipsis
        ellipses += item is Ellipsis
        if not is_basic(item):
            array = plain_array(item)
            if array is None or not is_integer(array_kind(array)) or cnp.PyArray_SIZE(array) == 0:
                return "an index is empty, or no array of integers"
            if may_overlap(array, target):
                return "an index overlaps the target"
            arrays.append(array)
    if not arrays or used > target.ndim or ellipses > 1:
        return "the indices have no array, or too many items"
    cdef Op op = rules_for(ufunc).code
    cdef cnp.ndarray updates = read_updates(b, target)
    if updates is None or would_be_aligned(index, b):
        return why_not_plain(b)
    if not has_numpy_bits(op, target, updates):
        return OTHER_DTYPE
    if may_overlap(updates, target):
        return "the values overlap the target"
    warns &= may_well_overflow(op, target)
    if warns and max([array.size for array in arrays]) < FEWEST_SAVED:
        return "the input is small"
    if len(items) == 1 and not warns and scatter_if_short(op, target, array, updates):
        return None
    if len(arrays) < len(items):
        view, axis = indexed_view(target, items)
    if cnp.PyArray_SIZE(view) == 0 or overlaps_itself(view):
        return "the target is empty, or overlaps itself"
    cdef Indices indices = Indices.__new__(Indices)
    indices.name, indices.mode, indices.arrays = "indices", Mode.FROM_END, tuple(arrays)
    if warns:
        cells = cells_to_save(view, axis, arrays)
        try:
            saved = np.array(view[cells])
        except IndexError:
            return "an index is bad"
    try:
        scatter_checked(op, as_writable(view, "a"), axis, indices, updates, None)
    except (IndexError, ValueError) as error:
        if not is_refusal(error):
            raise
        # NumPy raises its own error. It checks the indices only once, so it gets a private copy.
        copies = [item if is_basic(item) else np.copy(item) for item in items]
        (<Builtin>AT).own(ufunc, target, tuple(copies), updates)
    if warns and not np.isfinite(view[cells]).all():
        view[cells] = saved
        return "NumPy may warn of a result that is not finite"
    return None


cdef str try_at(object ufunc, tuple args, bint warns):
    if ufunc not in UFUNCS or len(args) != 3:
        return "this ufunc is not covered"
    if not (cnp.PyArray_CheckExact(args[0]) or type(args[0]) is memmap):
        return OWN_RULES
    return run_at(ufunc, args[0], args[1], args[2], warns)


def at(ufunc, *args):
    """None, or why NumPy must take the call. Then nothing has changed."""
    return try_at(ufunc, args, False)


def at_with_warnings(ufunc, *args):
    """For a patch, under which products, quotients and float16 still warn as they did."""
    return try_at(ufunc, args, True)
