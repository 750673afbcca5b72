"""Drives the states by ids, on the scatters' walk and their ways of sharing it between threads."""

# One step over every row of a table and of its copies.
cdef struct Sweep:
    const Aggregation* agg
    Records records
    intp rows
    intp height  # rows for each task
    const Schedule* schedule
    const intp* counts
    bint restart


cdef cnp.ndarray new_table(const Aggregation* agg, intp rows, str cause, object value):
    cdef intp[2] shape = [padded(rows * agg.width) + LINE, agg.cell_bytes]
    return allocate(2, shape, BYTES, False, cause, value)


cdef Records records_of(const Aggregation* agg, cnp.ndarray table, intp rows) noexcept:
    return Records(
        table.data + -<size_t>table.data % LINE, padded(rows * agg.width), agg.width, 0, 0)


cdef inline Records in_copy(const Schedule* schedule, Records records, intp number) noexcept nogil:
    records.data = schedule.copies + number * schedule.copy_step
    return records


cdef int sweep(Task task, Sweep job, double cell_cost) except -1:
    cdef intp tables = job.schedule.sharing.targets if job.schedule else 1
    cdef double cost = cell_cost * job.rows * job.agg.width * job.agg.cell_bytes * tables
    cdef int threads = threads_for(cost)
    # With a page each, two threads seldom wait for the same one.
    job.height = max(min(HUGE_PAGE // max(job.agg.width * job.agg.cell_bytes, 1),
                         ceil_div(job.rows, threads)), 1)
    return run(task, &job, ceil_div(job.rows, job.height), threads, cost)


cdef inline intp rows_from(const Sweep* job, intp piece) noexcept nogil:
    return min(job.height, job.rows - piece * job.height)


cdef inline Records piece_of(const Sweep* job, intp piece, Worker* worker) noexcept nogil:
    stopped(worker, job.height * job.agg.width)
    return moved(job.records, piece * job.height, 0)


cdef void start_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    start_records(job.agg, piece_of(job, piece, worker), rows_from(job, piece), job.agg.width)


cdef int start_table(const Aggregation* agg, Records records, intp rows) except -1:
    # The system clears fresh pages at about 20 GB/s.
    return sweep(start_piece, Sweep(agg, records, rows, 0, NULL, NULL, False), 0.05)


cdef void close_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    close_totals(job.agg, piece_of(job, piece, worker), rows_from(job, piece), job.agg.width)


cdef int close_table(const Aggregation* agg, Records records, intp rows) except -1:
    return sweep(close_piece, Sweep(agg, records, rows, 0, NULL, NULL, False), 0.2)


cdef void start_copy(void* context, intp number, Worker* worker) noexcept nogil:
    cdef const Schedule* schedule = <Schedule*>context
    cdef const Aggregation* agg = <const Aggregation*>schedule.walk.consumer
    cdef Records records = Records(NULL, padded(agg.rows * agg.width), agg.width, 0, 0)
    start_records(agg, in_copy(schedule, records, number), agg.rows, agg.width)


cdef void recentre_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    """With `restart`, reset the states around better shifts. Else stop at an imprecise variance."""
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, worker)
    cdef intp number
    for number in range(job.schedule.sharing.targets):
        if recentre(job.agg, in_copy(job.schedule, records, number - 1) if number else records,
                    rows_from(job, piece), records.width, job.restart) and not job.restart:
            abandon(worker)


cdef void merge_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, worker)
    cdef intp block, row, number, rows = rows_from(job, piece)
    for block in range(ceil_div(rows, BLOCK)):
        row = block * BLOCK
        for number in range(job.schedule.sharing.targets - 1):
            merge_records(job.agg, moved(records, row, 0), counting_numbers,
                          in_copy(job.schedule, moved(records, row, 0), number),
                          min(rows - row, <intp>BLOCK))


cdef void finish_piece(void* context, intp piece, Worker* worker) noexcept nogil:
    cdef Sweep* job = <Sweep*>context
    cdef Records records = piece_of(job, piece, worker)
    cdef intp count, segment = 0, end = records.row + rows_from(job, piece)
    while records.row < end:
        count = end - records.row
        if job.counts:  # they start again in each plane
            segment = records.row % job.agg.length
            count = min(count, job.agg.length - segment)
        finish_records(
            job.agg, records, count, records.width, records.row * records.width,
            job.counts + segment if job.counts else NULL, <char*>scratch_for(worker, 16 * STAGED))
        records.row += count


cdef int finish_table(
    const Aggregation* agg, Records records, intp rows, cnp.ndarray counts
) except -1:
    cdef Sweep job = Sweep(agg, records, rows, 0, NULL, NULL, False)
    if counts is not None:
        job.counts = <intp*>counts.data
    return sweep(finish_piece, job, 0.1)


cdef void update_partition(
    const Walk* walk, const Partition* partition, Block* block, intp plane, Worker* worker
) noexcept nogil:
    cdef const Aggregation* agg = <const Aggregation*>walk.consumer
    cdef intp cell = offset_of(&walk.target.planes, plane)
    cdef Records records = Records(partition.target, padded(agg.rows * agg.width), agg.width,
                                   cell // agg.width, cell % agg.width)
    cdef Patch columns = Patch(plane, 0, 0, partition.first_column, 0)
    while columns.column < partition.end_column and block.count:
        columns.width = min(partition.end_column - columns.column, agg.tile_width)
        update_block(
            agg, agg.purpose, moved(records, 0, columns.column), block, NULL, columns, worker)
        columns.column += columns.width


cdef int walk_ids(Aggregation* agg, Segments segments, Purpose purpose, Records records) except -1:
    """Bring every entry to its record, in a table that has been started."""
    cdef Schedule schedule
    cdef Sweep job = Sweep(agg, records, agg.rows, 0, &schedule, NULL, False)
    agg.purpose, agg.walk.consume, agg.walk.target.data = purpose, update_partition, records.data
    begin_schedule(&schedule, &agg.walk, plan_table_walk(agg, records.cells * agg.cell_bytes))
    if tuning.printing:
        report("table of states", f"{agg.cell_bytes} bytes a cell{sharing_text(&schedule.sharing)}")
    if purpose == REDUCING and schedule.sharing.targets > 1:
        _copies = make_copies(&schedule)
        schedule.clear = start_copy
    if run_schedule(&schedule):
        segments.explain_failure()
    for _ in range(MOST_RECENTRINGS if agg.recentres else 0):
        job.restart = False
        if not sweep(recentre_piece, job, 0.05):
            break
        job.restart, schedule.clear = True, NULL
        sweep(recentre_piece, job, 0.05)
        if run_schedule(&schedule):
            segments.explain_failure()
    return sweep(merge_piece, job, 0.1) if schedule.copies else 0
