"""Chooses whether the rows are multiplied where they lie, and how many pairs go in a block."""

cdef enum:
    HELD_SUMS = 4096  # for a block, before they are rounded
    STAGED_CELLS = 1024  # of each array; a multiple of the lanes, so that a piece continues them
    BLOCK_CELLS = 1 << 22  # between two looks for Ctrl-C
    CACHED_BYTES = 1 << 20  # the rows of a larger array are worth prefetching

# One of the two arrays: rows along its first axis, each of which is some vectors.
cdef struct Factor:
    char* data
    Kind kind
    intp size  # of a cell
    intp rows
    intp row_step, cell_step
    Layout vectors

cdef struct DotPlan:
    bint in_place
    intp pairs, vectors  # in a block
    int threads
    double cost


cdef bint has_packed_rows(const Factor* factor, Kind kind, intp width) noexcept:
    return (factor.kind == kind and (factor.cell_step == factor.size or width == 1)
            and factor.vectors.ndim == 1
            and (factor.vectors.shape[0] == 1 or factor.vectors.strides[0] == width * factor.size))


cdef DotPlan plan_dots(const Factor* factors, Kind kind, intp count, intp width) noexcept:
    cdef DotPlan plan
    cdef intp vectors = count_of(&factors.vectors)
    plan.in_place = tuning.direct and width <= BLOCK_CELLS and (
        has_packed_rows(&factors[0], kind, width) and has_packed_rows(&factors[1], kind, width))
    plan.vectors = max(min(vectors, <intp>HELD_SUMS, BLOCK_CELLS // width), 1)
    plan.pairs = max(min(<intp>BLOCK, HELD_SUMS // vectors, BLOCK_CELLS // vectors // width), 1)
    plan.cost = count * (6 + <double>vectors * (2 + width * (0.2 if plan.in_place else 0.8)))
    plan.threads = <int>min(threads_for(plan.cost), count)
    return plan
