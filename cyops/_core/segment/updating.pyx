"""Updates the records with a block of entries. Ids and offsets both come this way."""

# The entries of a block before ends[k] belong to the record first + k.
cdef struct Runs:
    const intp* ends
    intp first
    intp count

cdef enum:
    GLANCES = 16  # pairs of neighbours that show whether a block is made of runs
    SHORTEST_RUN = 4  # in the mean; shorter ones take less time entry by entry


cdef bint is_repeating(const intp* picks, intp count) noexcept nogil:
    cdef intp i, changes = 0, step = (count - 1) // GLANCES
    for i in range(GLANCES if step else 0):
        changes += picks[i * step] != picks[i * step + 1]
        if changes > 1:
            return False
    return step != 0


cdef inline bint takes_only_runs(const Aggregation* agg) noexcept nogil:
    """A scatter's cell is `in_runs` only where a loop of summing.pyx has replaced its own."""
    return agg.each[0].state == StateKind.SCATTERED


cdef void choose_pattern(
    const Aggregation* agg, Updates* updates, Block* block, const Runs* runs, Purpose purpose
) noexcept nogil:
    updates.pattern, updates.batch.count = SPREAD, block.count
    updates.batch.target.picks, updates.slots = block.picks, agg.length
    if runs:
        updates.ends, updates.runs = runs.ends, runs.count
        updates.batch.target.picks = counting_numbers + runs.first
        if agg.in_runs and (purpose == SOFTMAX_AT_ONCE or takes_only_runs(agg)
                            or block.count >= min(SHORTEST_RUN * runs.count, BLOCK + 1)):
            updates.pattern = WHOLE_ROWS if purpose == SUMMING_AT_ONCE else IN_RUNS
        else:
            segment_loops().expand_runs(updates, block.slots)
            updates.batch.target.picks = block.slots
    elif agg.in_runs and not agg.walk.sink.data and is_repeating(block.picks, block.count):
        # In a run, an update would wait for the store of the one before.
        updates.pattern, updates.ends = REPEATING, block.sink.offsets
        updates.runs = segment_loops().find_runs(block.picks, block.count, block.sink.offsets)
        note(BY_RUNS)
    if purpose == SCANNING and agg.width == 1:
        updates.pattern = (
            TRAILING_RUNS if is_repeating(updates.batch.target.picks, block.count) else TRAILING)


cdef void load_values(
    const Aggregation* agg, const Accumulator* acc, Kind loaded, Updates* updates, Block* block,
    const Patch* patch
) noexcept nogil:
    cdef const Walk* walk = &agg.walk
    cdef const char* values
    cdef Rows rows
    updates.kind, updates.batch.prefetch_distance, updates.batch.factors.data = (
        loaded, walk.loop.prefetch_distance, NULL)
    if acc.unstaged:
        updates.batch.source = rows_of(&walk.source, block.source.rows, patch)
        if walk.scale.data:
            updates.batch.factors = rows_of(&walk.scale, block.scale.rows, patch)
        return
    if acc.product != Kind.OPAQUE:
        values = load_product(walk, block, patch, acc.product, loaded)
    else:
        values = load(&walk.source, &block.source, patch, loaded, block.buffers[0],
                      block.buffers[2], False)
    updates.batch.source = packed_rows(values, patch.width * size_of(loaded))
    updates.batch.prefetch_distance = STREAM_AHEAD
    if values == <char*>block.buffers[0]:  # what the loop fetches is then the next to be staged
        rows = rows_of(&walk.source, block.source.rows, patch)
        updates.batch.prefetch_distance = 0 if not block.source.consecutive else (
            <size_t>rows.data + (patch.first + patch.count) * rows.step - <size_t>values)


cdef char* packed_sink(const Walk* walk, const Block* block, const Patch* patch) noexcept nogil:
    """Where the patch's results go, or NULL if they do not follow one another."""
    cdef Rows rows = rows_of(&walk.sink, block.sink.rows, patch)
    if block.sink.consecutive and (patch.count == 1 or rows.step == patch.width * walk.sink.size):
        return row_at(rows, 0)
    return NULL


cdef void spread_to_sink(
    const Walk* walk, const Block* block, const Patch* patch, const char* results
) noexcept nogil:
    cdef intp size = patch.width * walk.sink.size, unit = min(walk.sink.size, 8)
    cdef int kind = kind_for(c"u", unit)
    cdef Batch batch = plain_batch(rows_of(&walk.sink, block.sink.rows, patch),
                                   packed_rows(results, size), patch.count, size // unit)
    loops.apply[<int>Op.ASSIGN][kind][kind](NULL, NULL, &batch)


cdef void leave_trail(const Accumulator* acc, Updates* updates) noexcept nogil:
    """Update a row at a time, and copy each record as it then stands."""
    cdef Updates one = updates[0]
    cdef char* trail = <char*>updates.spare[0]
    cdef intp _, field, size = updates.batch.width * acc.size
    one.batch.count = 1
    for _ in range(updates.batch.count):
        update_accumulator(acc, &one)
        for field in range(acc.fields):
            memcpy(trail, row_at(one.batch.target, 0) + field * updates.gap, size)
            trail += size
        one.batch.target.picks += 1
        one.batch.source.picks += 1
        one.kept += 1


cdef void emit(
    const Aggregation* agg, Purpose purpose, Updates* updates, Block* block, const Patch* patch
) noexcept nogil:
    """Give the sink a result for each entry."""
    cdef const Walk* walk = &agg.walk
    cdef char* packed = packed_sink(walk, block, patch)
    cdef char* out = packed if packed else <char*>block.buffers[0]
    cdef const Accumulator* acc = &agg.each[0]
    updates.spare[0] = block.buffers[1]
    if purpose == SCANNING:
        if packed and acc.fields == 1 and agg.outputs.read == agg.outputs.kind:
            updates.spare[0] = <double*>packed  # the states are the results
        if agg.width == 1:
            update_accumulator(acc, updates)
        else:
            updates.batch.target.reach = updates.batch.source.reach = 0
            leave_trail(acc, updates)
        if updates.failed[0]:
            return
        read_records(agg, agg.outputs, Records(<char*>updates.spare[0], 0, patch.width, 0, 0),
                     patch.count, patch.width, NULL, <char*>updates.spare[1], out)
    else:
        if packed and updates.kind == walk.sink.kind:
            updates.spare[0] = <double*>packed
        if purpose == SOFTMAX_AT_ONCE:
            segment_loops().softmax_runs(updates)
        else:
            segment_loops().softmax(updates, purpose == LOG_SOFTMAX)
        if <char*>updates.spare[0] != out:
            loops.convert[<int>updates.kind][<int>walk.sink.kind](
                out, updates.spare[0], patch.count * patch.width)
    if not packed:
        spread_to_sink(walk, block, patch, out)


cdef inline bint loads_alike(const Accumulator* a, const Accumulator* b) noexcept nogil:
    return a.product == b.product and a.unstaged == b.unstaged


cdef void update_patch(
    const Aggregation* agg, Purpose purpose, Records records, Updates* updates, Block* block,
    const Patch* patch, const intp* picks, bint far
) noexcept nogil:
    cdef const Accumulator* acc
    cdef Kind loaded
    cdef intp k
    updates.batch.count, updates.batch.width = patch.count, patch.width
    updates.batch.upcoming_step = block.upcoming_step
    updates.batch.upcoming = block.upcoming + patch.first * block.upcoming_step
    updates.start, updates.kept = block.start, block.kept + patch.first
    if agg.order:
        updates.start, updates.kept = 0, agg.order + block.start + patch.first
    if agg.weighted:
        updates.weights = <const double*>load(&agg.walk.scale, &block.scale, patch, Kind.F64,
                                              block.buffers[1], block.buffers[2], False)
    for k in range(agg.count):
        acc = &agg.each[k]
        loaded = acc.loaded_in_runs if updates.pattern in (IN_RUNS, REPEATING) else acc.loaded
        if k == 0 or loaded != updates.kind or not loads_alike(acc, acc - 1):
            load_values(agg, acc, loaded, updates, block, patch)
        updates.batch.target = rows_in(acc, records)
        updates.batch.target.picks, updates.batch.target.reach = picks, far * (
            block.count - patch.first)
        updates.gap, updates.rules = records.width * acc.size, acc.rules
        if purpose == SUMMING_AT_ONCE:
            updates.batch.target.step = records.width * size_of(loaded)
        if acc.checked:
            check_terms(agg.walk.recipe.overflow, updates.batch.source, patch.count, patch.width)
        if purpose == REDUCING or purpose == SUMMING_AT_ONCE:
            update_accumulator(acc, updates)
        else:
            emit(agg, purpose, updates, block, patch)


cdef void update_block(
    const Aggregation* agg, Purpose purpose, Records records, Block* block, const Runs* runs,
    Patch columns, Worker* worker
) noexcept nogil:
    """The records start at the first of the columns. By offsets, those span a stretch's entries."""
    cdef const Walk* walk = &agg.walk
    cdef Patch patch = columns
    cdef intp height = max(agg.patch_cells // columns.width, 1)
    cdef intp end = columns.column + columns.width
    cdef Updates updates
    cdef Rows rows
    cdef bint failed = False
    updates.failed = &failed
    updates.weights, updates.spare[0], updates.spare[1] = NULL, block.buffers[1], block.buffers[2]
    choose_pattern(agg, &updates, block, runs, purpose)
    cdef const intp* picks = updates.batch.target.picks
    patch.first = 0
    if walk.loop.far_source and (
            block.source.rows.reach == block.count or block.start == columns.first):
        rows = rows_of(&walk.source, block.source.rows, &patch)
        loops.fetch_first(&rows, columns.width * walk.source.size)
    while patch.first < block.count:
        patch.count, patch.column = min(height, block.count - patch.first), columns.column
        while patch.column < end:
            patch.width = min(end - patch.column, agg.patch_cells)
            update_patch(agg, purpose, moved(records, 0, patch.column - columns.column), &updates,
                         block, &patch, picks + patch.first, walk.loop.far)
            if failed:
                abandon(worker)
            if stopped(worker, patch.count * patch.width):
                return
            patch.column += patch.width
        patch.first += height
