"""Adds weights, or ones, to bins. Histograms and the counts of keys end here too."""


cdef inline Kind accumulator_kind(Kind weights) noexcept:
    return widest(weights) if is_inexact(weights) or weights == Kind.U64 else Kind.I64


cdef cnp.dtype accumulator_for(cnp.ndarray weights):
    return INT64 if weights is None else dtype_of(
        accumulator_kind(number_kind(weights.dtype, "weights")))


cdef int add_checked(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered,
    OverflowCheck* overflow
) except -1:
    if axis >= 0:
        indices = indices.as_batch()
    if weights is None:
        return count_into(totals, max(axis, 0), indices)
    cdef Kind loaded = Kind.F32 if array_kind(weights) == Kind.F32 else array_kind(totals)
    cdef Recipe recipe = plain_recipe(Op.ADD, loaded, ordered, True)
    recipe.overflow = overflow
    return scatter_into(&recipe, totals, max(axis, 0), indices, weights, "weights", None)


cdef int add_up(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, bint ordered
) except -1:
    """Add each entry's weight, or 1, to its bin. An axis of -1 flattens the entries."""
    return add_checked(totals, axis, indices, weights, ordered, NULL)


cdef cnp.ndarray add_up_exactly(
    cnp.ndarray totals, int axis, Indices indices, cnp.ndarray weights, cnp.dtype dtype
):
    """The same, where no sum may wrap. Any `dtype` is the one that the caller has asked for."""
    cdef intp[MAX_DIMS] shape
    cdef intp terms = 1
    cdef OverflowCheck overflow
    cdef int d
    if weights is None or not is_integer(array_kind(totals)):
        add_up(totals, axis, indices, weights, False)
        return totals
    for d in range(indices.read_shape(shape)):
        terms *= shape[d] if axis < 0 or d == axis else 1
    cdef bint checked = cnp.PyArray_ITEMSIZE(weights) == 8
    begin_overflow_check(&overflow, array_kind(totals), terms)
    add_checked(totals, axis, indices, weights, False, &overflow if checked else NULL)
    if not (atomic_load(&overflow.suspected) if checked else may_wrap(weights, terms)):
        return totals
    rounded = np.zeros(shape_of(totals))
    add_up(rounded, axis, indices, weights, False)
    return exact_totals(
        totals, rounded, totals.descr if dtype is None else dtype, "the sum of bin",
        "; pass weights of dtype=float" if dtype is None else "; pass dtype=float", max(axis, 0),
        <int>len(indices.arrays))
