"""Finds the scatters in which each row has indices of its own, as in `(arange(n)[:, None], i)`.

Those are a batch of flat scatters, which is how a count along an axis is walked too.
"""

cdef enum:
    FEWEST_BATCHED = 1 << 14  # entries, which repay the look at the other indices
    SHORTEST_BATCHED = 24  # entries in a row, which repay the start on it


cdef bint numbers_axis(Indices indices, int d, tuple entries, intp size) except -1:
    """Whether index d of each entry is its own position along axis d, and in range."""
    cdef cnp.ndarray array = unbroadcast(indices.arrays[d])
    cdef int own = d - (len(entries) - array.ndim)
    if entries[d] > size or indices.ignores is not None and indices.ignores[d] is not None:
        return False
    if cnp.PyArray_SIZE(array) != entries[d] or entries[d] > 1 and (
            own < 0 or array.shape[own] != entries[d]):
        return False
    return np.array_equal(array.ravel(), np.arange(entries[d]))


cdef tuple as_batch_of_rows(cnp.ndarray target, int axis, Indices indices):
    """A view of the target, and the indices of its last axis. None for any other scatter."""
    cdef intp[MAX_DIMS] shape
    cdef int d, keys = <int>len(indices.arrays), last = keys - 1
    if keys < 2 or axis + keys != target.ndim or indices.gather is not None or (
            indices.read_shape(shape) != keys):
        return None
    if target.itemsize not in (1, 2, 4, 8) and array_kind(target) != Kind.C128:
        return None  # such an item is moved as a row of words, and a batch has no rows
    entries = tuple([shape[d] for d in range(keys)])
    if tuning.strategy != BY_BATCHING and (
            math.prod(entries) < FEWEST_BATCHED or shape[last] < SHORTEST_BATCHED):
        return None
    for d in range(last):
        if not numbers_axis(indices, d, entries, target.shape[axis + d]):
            return None
    view = target[(..., *[slice(length) for length in entries[:last]], slice(None))]
    array = np.broadcast_to(indices.arrays[last], shape_of(target)[:axis] + entries)
    ignore = None if indices.ignores is None else indices.ignores[last]
    return view, new_indices(indices.name, array, False, False, indices.mode, ignore).as_batch()
