"""gather_dot: its arguments, and the dtype of its result."""


cdef cnp.ndarray read_factor(Factor* factor, object value, str name):
    cdef cnp.ndarray array = as_array(value, name)
    cdef int d
    factor.data, factor.kind, factor.size = array.data, array_kind(array), array.itemsize
    if category_of(factor.kind) != REAL:
        raise TypeError(
            f"{name} has dtype {array.dtype}, but must hold real floats of up to 64 bits")
    if array.ndim >= 2:
        factor.rows, factor.row_step = array.shape[0], array.strides[0]
        factor.cell_step, factor.vectors.ndim = array.strides[array.ndim - 1], array.ndim - 2
        for d in range(array.ndim - 2):
            factor.vectors.shape[d] = array.shape[d + 1]
            factor.vectors.strides[d] = array.strides[d + 1]
        coalesce(&factor.vectors)
    return array


cdef Indices read_pairs(object x_indices, object y_indices, object mode, object ignore):
    if ignore is not None and not isinstance(ignore, tuple):
        ignore = (ignore, ignore)
    arrays = (
        as_index_array(x_indices, "x_indices", True), as_index_array(y_indices, "y_indices", True))
    cdef Indices pairs = new_indices(
        "(x_indices, y_indices)", arrays, True, True, <Mode>as_mode(mode), ignore)
    pairs.names = ("x_indices", "y_indices")
    return pairs


cdef cnp.dtype promoted_dtype(cnp.ndarray x, cnp.ndarray y):
    if array_kind(x) == array_kind(y):
        return x.descr
    return dtype_of(promoted(array_kind(x), array_kind(y)))


@cython.binding(True)
def gather_dot(x, x_indices, y, y_indices, *, mode="raise", ignore=None):
    """Give ``(x[x_indices] * y[y_indices]).sum(-1)``, without its temporaries.

    The products are float32 or float64. They are summed in float64, and rounded once.

    Parameters
    ----------
    x, y : array_like of float
        With at least two axes, and the same shape after the first.
    x_indices, y_indices : array_like of int
        Positions along the first axes. They broadcast together.
    mode : {"raise", "drop", "clip", "wrap"}
        What an index out of range does. A pair with a dropped index gives 0.
    ignore : int, or a pair of int and None
        A pair with this index gives 0. A tuple has one item for each array of indices.

    Returns
    -------
    ndarray
        With the shape of the indices and then ``x.shape[1:-1]``, in the promoted dtype.

    Examples
    --------
    >>> nodes = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> gather_dot(nodes, [0, 0, -1], nodes, [0, 1, 1], ignore=-1)
    array([ 5., 11.,  0.])
    """
    cdef Dots job
    cdef intp[2 * MAX_DIMS] shape
    cdef cnp.ndarray left = read_factor(&job.factors[0], x, "x")
    cdef cnp.ndarray right = read_factor(&job.factors[1], y, "y")
    if left.ndim < 2 or shape_of(left)[1:] != shape_of(right)[1:]:
        refuse_dotted(shape_of(left), shape_of(right))
    cdef Indices pairs = read_pairs(x_indices, y_indices, mode, ignore)
    cdef intp[2] sizes = [left.shape[0], right.shape[0]]
    cdef int d, rank = pairs.read_shape(shape)
    for d in range(left.ndim - 2):
        shape[rank + d] = left.shape[d + 1]
    prepare_flat(&job.decoder, pairs, sizes)
    cdef bint empty = left.size == 0 or right.size == 0 or job.decoder.count == 0
    cdef cnp.ndarray out = allocate(
        rank + left.ndim - 2, shape, promoted_dtype(left, right), empty, "there are {} pairs",
        job.decoder.count)
    if empty:
        pairs.verify(sizes)
        return out
    job.out, job.out_kind, job.kind = out.data, array_kind(out), working_kind(array_kind(out))
    job.width, job.vectors = left.shape[left.ndim - 1], count_of(&job.factors[0].vectors)
    job.plan = plan_dots(job.factors, job.kind, job.decoder.count, job.width)
    if tuning.printing:
        report("gather_dot", "in place" if job.plan.in_place else "staged")
    job.tasks = 1 if job.plan.threads == 1 else 8 * job.plan.threads
    if run(multiply_part, &job, job.tasks, job.plan.threads, job.plan.cost):
        pairs.explain_failure(sizes)
    return out
