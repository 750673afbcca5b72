"""Decodes a block of pairs, multiplies their rows, and rounds the sums into the result."""

cdef struct Dots:
    Decoder decoder
    Factor factors[2]
    Kind kind  # of the products
    intp width, vectors
    DotPlan plan
    intp tasks
    char* out
    Kind out_kind

cdef struct DotBuffers:
    double sums[HELD_SUMS]
    double staged[3][STAGED_CELLS]
    intp rows[2][BLOCK]
    intp marks[BLOCK]


cdef Decoded decode_pairs(const Dots* job, intp start, intp count, DotBuffers* own) noexcept nogil:
    """A skipped pair gets the first rows, and a negative mark."""
    cdef intp i, marks = 0
    for i in range(2):
        marks |= decode_axis(&job.decoder.coordinates[i], 0, start, count, own.rows[i])
    if not marks:
        return ALL_KEPT
    for i in range(count):
        own.marks[i] = own.rows[0][i] | own.rows[1][i]
        if own.marks[i] < 0:
            own.rows[0][i] = own.rows[1][i] = 0
    return SOME_BAD if marks & BAD and loops.any_bad(own.marks, count) else SOME_SKIPPED


cdef inline Rows rows_of(
    const Dots* job, int k, const intp* picks, intp count, intp vector
) noexcept nogil:
    cdef const Factor* factor = &job.factors[k]
    cdef bint far = <double>factor.rows * magnitude(factor.row_step) > CACHED_BYTES
    return Rows(
        factor.data + offset_of(&factor.vectors, vector), picks, factor.row_step, far * count)


cdef void multiply_in_place(
    const Dots* job, DotBuffers* own, intp count, intp first, intp vectors
) noexcept nogil:
    cdef DotBatch batch = DotBatch(
        rows_of(job, 0, own.rows[0], count, first), rows_of(job, 1, own.rows[1], count, first),
        count, vectors, job.width, &own.sums[0], vectors, NULL)
    dot_loops().dot_rows[job.kind == Kind.F64](NULL, &batch)


cdef Rows staged(
    const Dots* job, int k, Rows rows, intp count, intp column, intp width, DotBuffers* own
) noexcept nogil:
    """Some columns of these rows, packed and in the kind of the products."""
    cdef const Factor* factor = &job.factors[k]
    cdef double* packed = own.staged[k if factor.kind == job.kind else 2]
    rows.data += column * factor.cell_step
    loops.collect[factor.size](packed, &rows, count, width, factor.cell_step)
    if factor.kind != job.kind:
        loops.convert[<int>factor.kind][<int>job.kind](own.staged[k], packed, count * width)
    return Rows(<char*>own.staged[k], counting_numbers, width * size_of(job.kind), 0)


cdef void multiply_staged(
    const Dots* job, DotBuffers* own, intp count, intp vector, double* sums, intp step,
    Worker* worker
) noexcept nogil:
    """One vector of each pair."""
    cdef double[DOT_LANES] lanes
    cdef intp column, first = 0, height = max(STAGED_CELLS // job.width, 1)
    cdef Rows x, y
    cdef DotBatch batch
    batch.vectors, batch.sum_step = 1, step
    batch.lanes = &lanes[0] if job.width > STAGED_CELLS else NULL
    while first < count:
        batch.count, batch.sums, column = min(height, count - first), sums + first * step, 0
        x = rows_of(job, 0, own.rows[0] + first, count - first, vector)
        y = rows_of(job, 1, own.rows[1] + first, count - first, vector)
        memset(lanes, 0, sizeof(lanes))
        while column < job.width and not stopped(worker, STAGED_CELLS):
            batch.width = min(job.width - column, <intp>STAGED_CELLS)
            batch.x = staged(job, 0, x, batch.count, column, batch.width, own)
            batch.y = staged(job, 1, y, batch.count, column, batch.width, own)
            dot_loops().dot_rows[job.kind == Kind.F64](NULL, &batch)
            column += batch.width
        first += height


cdef void multiply_block(
    const Dots* job, DotBuffers* own, intp start, intp count, bint skips, Worker* worker
) noexcept nogil:
    """A block has either all the vectors of its pairs, or one pair."""
    cdef intp k, vectors, first = 0
    while first < job.vectors:
        vectors = min(job.vectors - first, job.plan.vectors)
        if job.plan.in_place:
            multiply_in_place(job, own, count, first, vectors)
        else:
            for k in range(vectors):
                multiply_staged(job, own, count, first + k, own.sums + k, vectors, worker)
        if stopped(worker, count * vectors * job.width):
            return
        for k in range(count if skips else 0):
            if own.marks[k] < 0:
                memset(own.sums + k * vectors, 0, vectors * sizeof(double))
        loops.convert[<int>Kind.F64][<int>job.out_kind](
            job.out + (start * job.vectors + first) * size_of(job.out_kind), own.sums,
            count * vectors)
        first += vectors


cdef void multiply_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const Dots* job = <Dots*>context
    cdef DotBuffers* own = <DotBuffers*>scratch_for(worker, sizeof(DotBuffers))
    cdef intp count, start = cut(job.decoder.count, task, job.tasks)
    cdef intp end = cut(job.decoder.count, task + 1, job.tasks)
    cdef Decoded found
    while start < end and not stopped(worker, 0):
        count = min(end - start, job.plan.pairs)
        found = decode_pairs(job, start, count, own)
        if found == SOME_BAD:
            abandon(worker)
            return
        multiply_block(job, own, start, count, found == SOME_SKIPPED, worker)
        start += count
