"""Changes to a sampler's weights: their arguments, and the merging of many repeated ids."""

cdef enum:
    FEWEST_MERGED = 2000  # ids beyond the range, which repay merging their repeats first


cdef inline Indices as_ids(cnp.ndarray labels):
    return new_indices("ids", labels, False, True, Mode.RAISE, None)


cdef cnp.ndarray weights_for(cnp.ndarray labels, object weights):
    cdef cnp.ndarray given = check_weight_values(read_doubles(weights, "weights"))
    if cnp.PyArray_SAMESHAPE(given, labels):
        return given
    check_broadcast("weights", shape_of(given), shape_of(labels), "broadcast to the ids' shape")
    return np.broadcast_to(given, shape_of(labels))


cdef cnp.ndarray own_ids(cnp.ndarray labels, intp size):
    """A flat copy as int64, which no other thread can change once it is checked."""
    cdef Operand operand
    cdef Bounds bounds = Bounds(size, Mode.RAISE, False, 0, False)
    cdef intp block, n, count = cnp.PyArray_SIZE(labels)
    cdef cnp.ndarray own = allocate(1, &count, INT64, False, "there are {} ids", count)
    cdef intp* ids
    attach_flat(&operand, labels)
    for block in range(ceil_div(count, BLOCK)):
        ids, n = <intp*>own.data + block * BLOCK, min(count - block * BLOCK, <intp>BLOCK)
        copy_integers(&operand, 0, block * BLOCK, n, ids)
        if loops.screen(ids, n, &bounds):
            as_ids(labels).explain_failure(&size)
    return own


def add_weights(Sampler sampler not None, ids, weights, /):
    cdef cnp.ndarray labels = as_index_array(ids, "ids", True)
    cdef cnp.ndarray totals, amounts = None if weights is None else weights_for(labels, weights)
    cdef intp count = cnp.PyArray_SIZE(labels)
    if count <= sampler.size + FEWEST_MERGED:
        sampler.add(own_ids(labels, sampler.size),
                    np.ones(count) if amounts is None
                    else cnp.PyArray_Flatten(amounts, cnp.NPY_CORDER))
        return
    totals = np.zeros(sampler.size, INT64 if amounts is None else np.float64)
    add_up(totals, -1, as_ids(labels), amounts, False)
    sampler.add(None, totals.astype(np.float64, copy=False))


def set_weights(Sampler sampler not None, ids, weights, /):
    cdef cnp.ndarray labels = as_index_array(ids, "ids", True)
    cdef cnp.ndarray latest, given = weights_for(labels, weights)
    cdef Recipe recipe = plain_recipe(Op.ASSIGN, Kind.F64, True, True)
    if cnp.PyArray_SIZE(labels) <= 2 * sampler.size + FEWEST_MERGED:
        sampler.replace(own_ids(labels, sampler.size), cnp.PyArray_Flatten(given, cnp.NPY_CORDER))
        return
    latest = np.full(sampler.size, -1.0)
    scatter_into(&recipe, latest, 0, as_ids(labels), given, "weights", None)
    labels = np.flatnonzero(latest >= 0)
    sampler.replace(labels, latest[labels])
