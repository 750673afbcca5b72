"""Drives the states by offsets: a few segments at a time, from their start to their results."""

# These set the order of the additions, so none may depend on the machine.
cdef enum:
    EVEN_STRETCHES = 256  # that the work is cut into, if it is large
    FEWEST_CELLS = 1 << 14  # in a stretch
    SEGMENT_WEIGHT = 4  # a segment takes about as long as this many entries
    SHORTEST_PIECE = 256  # entries, which repay the start and the merge of a record
    PIECES_BYTES = 4 << 20  # for the records of all the pieces
    BATCH_BYTES = 32 << 10  # of records: a small L1
    STACK_WORDS = 1024  # that serve a small call, for which scratch would take too long to get

# Whole segments, or one piece of a long one. A piece keeps its records, to be merged.
cdef struct Stretch:
    intp first, end  # segments
    intp start, stop  # entries
    intp piece  # its number among all the pieces, or -1
    intp leader  # the number of its segment's first piece

cdef struct OffsetsJob:
    const Aggregation* agg
    Operand offsets
    Stretch* stretches
    intp count
    intp before
    intp tiles  # of columns, in each plane
    intp parts  # that the planes and tiles of a stretch are shared out in
    intp batch  # segments
    char* memory  # for each thread: a batch's offsets, its counts, and its records
    intp memory_step
    Records pieces
    bint merged  # the pieces have been merged, and their entries now get their softmax


cdef inline intp weight_of(intp entries, intp segments) noexcept nogil:
    return entries + SEGMENT_WEIGHT * segments


cdef intp last_within(const OffsetsJob* job, intp first, intp start, intp weight) noexcept:
    """Where the segments from `first` on reach this weight. There is at least one."""
    cdef intp middle, low = first + 1, high = job.agg.length
    while low < high:
        middle = high - (high - low) // 2
        if integer_at(&job.offsets, middle) <= start + weight - weight_of(0, middle - first):
            low = middle
        else:
            high = middle - 1
    return low


cdef intp cut_stretches(
    OffsetsJob* job, intp start, intp last, intp weight, intp capacity
) noexcept:
    """Returns the number of pieces, or -1 at a bad offset."""
    cdef const Aggregation* agg = job.agg
    cdef double row_bytes = <double>job.before * agg.width * agg.cell_bytes
    cdef intp longest = <intp>min((last - start) * row_bytes / PIECES_BYTES, 2.0 ** 61)
    longest = max(longest, weight, <intp>SHORTEST_PIECE)
    cdef bint whole = agg.purpose == SCANNING or agg.order != NULL  # these keep the input order
    cdef intp k, end, stop, parts, first = 0, pieces = 0
    job.count = 0
    while first < agg.length:
        end = last_within(job, first, start, weight)
        stop = integer_at(&job.offsets, end)
        if not start <= stop <= last:
            return -1
        parts = 1
        if end == first + 1 and not whole:
            parts = max((stop - start) // longest, 1)
        if job.count + parts > capacity:
            return -1
        for k in range(parts):
            job.stretches[job.count + k] = Stretch(
                first, end, start + cut(stop - start, k, parts),
                start + cut(stop - start, k + 1, parts), pieces + k if parts > 1 else -1, pieces)
        job.count += parts
        pieces += parts if parts > 1 else 0
        first, start = end, stop
    return pieces


cdef inline intp count_ends(
    const intp* bounds, intp count, intp start, intp stop, intp* ends
) noexcept nogil:
    """List the bounds below `stop` as distances from `start`, and return how many there are."""
    cdef intp k = 0
    while k < count and bounds[k] < stop:
        ends[k] = bounds[k] - start
        k += 1
    return k


cdef inline bint pick_rows(const Walk* walk, Block* block, const Patch* tile) noexcept nogil:
    """False at a bad one. Fetching runs on into the next block, or each would start with misses."""
    cdef const Operand* gather = &walk.decoder.gather.index
    cdef intp beyond = 0
    if walk.decoder.gathering and walk.loop.far_source and walk.planes * walk.width == tile.width:
        beyond = min(tile.first + tile.count - block.start - block.size, <intp>FAR_ROWS)
    if not decode_gather(&walk.decoder, block.start, block.size + beyond, block.source.offsets):
        return False
    pick_operands(walk, block)
    block.source.rows.reach += beyond
    if walk.decoder.gathering and is_packed(gather):
        prefetch_span(gather.data + (block.start + BLOCK + FAR_ROWS) * gather.size,
                      block.size * gather.size)
    return True


cdef void update_entries(
    const Aggregation* agg, Purpose purpose, Records records, const intp* bounds, intp count,
    Patch columns, Worker* worker
) noexcept nogil:
    """Update the records of `count` segments, whose offsets have been checked."""
    cdef Block* block = <Block*>scratch_for(worker, sizeof(Block))
    cdef intp* ends = block.positions
    cdef Runs runs = Runs(ends, 0, 0)
    cdef intp k, stop, most = BLOCK
    if agg.in_place and bounds[count] - bounds[0] > 16 * count:
        most = agg.patch_cells
    elif agg.in_runs:  # the runs must lie in one patch
        most = min(most, agg.patch_cells // columns.width)
    block.start, block.kept = bounds[0], counting_numbers
    block.upcoming, block.upcoming_step = <char*>bounds, 0
    while block.start < bounds[count] and not stopped(worker, 0):
        block.size = block.count = min(bounds[count] - block.start, most)
        k, stop = runs.first, block.start + block.size
        runs.count = count_ends(bounds + k + 1, count - k - 1, block.start,
                                stop + (purpose == SUMMING_AT_ONCE), ends)
        k += runs.count
        ends[runs.count], runs.count = block.size, runs.count + 1
        if not pick_rows(&agg.walk, block, &columns):
            abandon(worker)
            return
        update_block(agg, purpose, records, block, &runs, columns, worker)
        block.start, runs.first = stop, k


cdef void accumulate(
    const Aggregation* agg, Records records, const intp* bounds, intp count, Patch columns,
    Worker* worker
) noexcept nogil:
    cdef int _
    start_records(agg, records, count, columns.width)
    update_entries(agg, SCANNING if agg.purpose == SCANNING else REDUCING, records, bounds, count,
                   columns, worker)
    for _ in range(MOST_RECENTRINGS if agg.recentres else 0):
        if not recentre(agg, records, count, columns.width, False):
            break
        recentre(agg, records, count, columns.width, True)
        update_entries(agg, REDUCING, records, bounds, count, columns, worker)


cdef inline intp count_fitting(const intp* bounds, intp count) noexcept nogil:
    """How many of the first segments fit one block together. The very first counts anyway."""
    cdef intp taken = count if bounds[count] - bounds[0] <= BLOCK else 1
    while taken < count and bounds[taken + 1] - bounds[0] <= BLOCK:
        taken += 1
    return taken


cdef void reduce_batch(
    const Aggregation* agg, Records records, intp* bounds, intp count, Patch columns, intp cell,
    intp* counts, Worker* worker
) noexcept nogil:
    cdef Records results = records
    cdef intp taken
    while count:
        taken = count_fitting(bounds, count) if agg.sums_at_once else count
        if agg.sums_at_once and 0 < bounds[taken] - bounds[0] <= BLOCK:
            results.data = agg.outputs.data + cell * agg.walk.source.size
            update_entries(agg, SUMMING_AT_ONCE, results, bounds, taken, columns, worker)
        else:
            accumulate(agg, records, bounds, taken, columns, worker)
            finish_records(agg, records, taken, columns.width, cell, counts,
                           <char*>scratch_for(worker, 16 * STAGED))
        bounds, counts, count = bounds + taken, counts + taken, count - taken
        cell += taken * agg.width


cdef void softmax_batch(
    const Aggregation* agg, Records records, const intp* bounds, intp count, Patch columns,
    Worker* worker
) noexcept nogil:
    """Segments that fit one block together need their exponentials only once."""
    cdef bint at_once = (
        agg.purpose == SOFTMAX and agg.in_runs and bounds[count] - bounds[0] >= 2 * count)
    cdef intp taken
    while count:
        taken = count_fitting(bounds, count) if at_once else count
        if at_once and bounds[taken] - bounds[0] <= BLOCK:
            start_records(agg, records, taken, 1)
            update_entries(agg, SOFTMAX_AT_ONCE, records, bounds, taken, columns, worker)
        else:
            accumulate(agg, records, bounds, taken, columns, worker)
            close_totals(agg, records, taken, columns.width)
            update_entries(agg, agg.purpose, records, bounds, taken, columns, worker)
        bounds, count = bounds + taken, count - taken


cdef void walk_batch(
    const OffsetsJob* job, const Stretch* stretch, intp first, intp count, intp unit, intp* bounds,
    Worker* worker
) noexcept nogil:
    """Take a batch of segments through one tile of columns, in one plane."""
    cdef const Aggregation* agg = job.agg
    cdef intp* counts = bounds + job.batch + 1
    cdef Patch columns = Patch(
        unit // job.tiles, stretch.start, stretch.stop - stretch.start, 0, 0)
    columns.column = unit % job.tiles * agg.tile_width
    columns.width = min(agg.walk.width - columns.column, agg.tile_width)
    cdef intp cell = offset_of(&agg.walk.target.planes, columns.plane) + columns.column
    cdef Records records = Records(
        <char*>(bounds + padded(2 * job.batch + 1)), padded(job.batch * agg.tile_width),
        agg.tile_width, 0, 0)
    if stretch.piece >= 0:
        records = moved(job.pieces, cell // (agg.length * agg.width), cell % agg.width)
        records.row += (stretch.leader if job.merged else stretch.piece) * job.before
        if job.merged:
            update_entries(agg, agg.purpose, records, bounds, 1, columns, worker)
        else:
            accumulate(agg, records, bounds, 1, columns, worker)
    elif agg.purpose == REDUCING:
        reduce_batch(
            agg, records, bounds, count, columns, cell + first * agg.width, counts, worker)
    elif agg.purpose == SCANNING:
        accumulate(agg, records, bounds, count, columns, worker)
    else:
        softmax_batch(agg, records, bounds, count, columns, worker)


cdef void walk_stretch(void* context, intp task, Worker* worker) noexcept nogil:
    cdef const OffsetsJob* job = <OffsetsJob*>context
    cdef const Stretch* stretch = &job.stretches[task // job.parts]
    cdef intp* bounds = <intp*>(job.memory + worker.thread * job.memory_step)
    cdef intp unit, count, first = stretch.first, part = task % job.parts
    cdef intp units = job.agg.walk.planes * job.tiles
    bounds[0] = stretch.start
    while first < stretch.end and not (job.merged and stretch.piece < 0):
        count = min(stretch.end - first, job.batch)
        copy_integers(&job.offsets, 0, first + 1, count, bounds + 1)
        if first + count == stretch.end:
            bounds[count] = stretch.stop
        if bounds[count] > stretch.stop or not segment_loops().lengths(
                bounds, count, bounds + job.batch + 1):
            abandon(worker)
            return
        for unit in range(cut(units, part, job.parts), cut(units, part + 1, job.parts)):
            if stopped(worker, count):
                return
            walk_batch(job, stretch, first, count, unit, bounds, worker)
        bounds[0] = bounds[count]
        first += count


cdef void merge_pieces(void* context, intp task, Worker* worker) noexcept nogil:
    """Merge the pieces of one segment. Only the task of its first piece does so."""
    cdef const OffsetsJob* job = <OffsetsJob*>context
    cdef const Aggregation* agg = job.agg
    cdef const Stretch* stretch = &job.stretches[task]
    cdef const Stretch* last = stretch
    cdef Records records
    cdef intp plane, piece, entries
    if stretch.piece != stretch.leader:
        return
    while last + 1 < job.stretches + job.count and last[1].first == stretch.first:
        last += 1
    entries = last.stop - stretch.start
    for plane in range(job.before):
        records = moved(job.pieces, stretch.piece * job.before + plane, 0)
        for piece in range(1, last.piece - stretch.piece + 1):
            merge_records(
                agg, records, counting_numbers, moved(records, piece * job.before, 0), 1)
        if agg.purpose == REDUCING:
            finish_records(agg, records, 1, agg.width,
                           (plane * agg.length + stretch.first) * agg.width, &entries,
                           <char*>scratch_for(worker, 16 * STAGED))
        else:
            close_totals(agg, records, 1, agg.width)


cdef intp count_parts(const OffsetsJob* job, intp total, int threads) noexcept:
    """Enough that a part of the heaviest stretch is half of one thread's work."""
    cdef const Stretch* each = job.stretches
    cdef intp k, heaviest = 0
    for k in range(job.count if threads > 1 else 0):
        heaviest = max(
            heaviest, weight_of(each[k].stop - each[k].start, each[k].end - each[k].first))
    return min(1 + <intp>(2.0 * threads * heaviest / total),
               job.agg.walk.planes * job.tiles)


cdef int walk_offsets(Aggregation* agg, cnp.ndarray offsets, intp entries) except -1:
    """Write the outputs, or the sink. The result has cells. Returns 1 at a bad offset or row."""
    cdef OffsetsJob job
    cdef Stretch[3] few_stretches
    cdef double[STACK_WORDS] stack
    job.agg, job.before, job.merged = agg, agg.rows // agg.length, False
    attach_flat(&job.offsets, offsets)
    cdef intp start = integer_at(&job.offsets, 0)
    cdef intp last = integer_at(&job.offsets, agg.length)
    if not 0 <= start <= last <= entries:
        return 1
    cdef intp total = weight_of(last - start, agg.length)
    cdef intp fewest = FEWEST_CELLS
    if agg.in_place and last - start > 64 * agg.length:  # these take a tenth of the time
        fewest *= 32 // agg.walk.source.size
    cdef intp weight = max(ceil_div(total, EVEN_STRETCHES), ceil_div(fewest, agg.width))
    cdef intp capacity = 3 * ceil_div(total, weight)
    cdef cnp.ndarray stretches = (
        new_scratch(capacity * sizeof(Stretch), False) if capacity > 3 else None)
    job.stretches = &few_stretches[0] if stretches is None else <Stretch*>stretches.data
    cdef intp pieces = cut_stretches(&job, start, last, weight, capacity)
    if pieces < 0:
        return 1
    if pieces:
        _table = new_table(agg, pieces * job.before, "segments have {} pieces", pieces)
        job.pieces = records_of(agg, _table, pieces * job.before)
        note(BY_PIECES)

    cdef double each = (
        0.02 * agg.walk.source.size if agg.in_place else entry_cost(&agg.walk, &agg.walk.loop))
    cdef double cost = (total * each + 4 * agg.length) * agg.walk.planes
    cdef int threads = threads_for(cost)
    job.tiles = ceil_div(agg.walk.width, agg.tile_width)
    job.parts = count_parts(&job, total, threads)
    job.batch = max(min(
        BATCH_BYTES // (agg.tile_width * agg.cell_bytes), <intp>BLOCK, agg.length), 1)
    job.memory_step = (padded(2 * job.batch + 1) * sizeof(intp) + 4 * LINE
                       + padded(job.batch * agg.tile_width) * agg.cell_bytes)
    job.memory = <char*>stack
    if threads * job.memory_step > <intp>sizeof(stack):
        _memory = new_scratch(threads * job.memory_step, False)
        job.memory = (<cnp.ndarray>_memory).data
    job.memory += -<size_t>job.memory % LINE
    note(BY_OFFSETS)
    if run(walk_stretch, &job, job.count * job.parts, threads, cost):
        return 1
    if pieces:
        run(merge_pieces, &job, job.count, 1, pieces * job.before * agg.width)
        job.merged = True
        if agg.purpose != REDUCING:
            run(walk_stretch, &job, job.count * job.parts, threads, cost)
    return 0
