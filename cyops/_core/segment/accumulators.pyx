"""Tables of states: how their records start, merge, and become results."""

cdef enum:
    MOST_RECENTRINGS = 3  # each wins back about 50 bits; only extreme weights need a second
    MOST_ACCUMULATORS = 16  # more than all the ops together need

# What becomes of each entry.
cdef enum Purpose:
    REDUCING
    SCANNING  # the sink gets the result so far
    SOFTMAX  # the states are done, and the sink gets the softmax
    LOG_SOFTMAX
    SOFTMAX_AT_ONCE  # the block has whole segments, whose states have only been started
    SUMMING_AT_ONCE  # the block has whole segments, and the records are the result

# One state that a call keeps for every cell of its result.
cdef struct Accumulator:
    StateKind state
    Op op  # of a SCATTERED state
    Kind cell
    Kind product  # OPAQUE without a scale
    Kind loaded, loaded_in_runs
    Rules rules
    intp fields
    intp size  # of a field
    intp offset  # the bytes that a cell takes in the accumulators before
    uint64_t start[MOST_FIELDS]
    state_loop update, merge  # or NULL, where the next two take their place
    apply_loop apply, apply_merge  # the loops of a scatter
    bint checked  # it sums integers of 64 bits, whose terms are checked for overflow
    bint unstaged  # `update` reads rows, and any factors, where they lie

# One array that is read from an accumulator.
cdef struct Output:
    intp acc
    Statistic statistic
    bint divided  # by the number of entries in each segment
    int64_t empty
    Kind read  # what the state gives
    Kind kind
    char* data

# All that the walks need of a call.
cdef struct Aggregation:
    Walk walk
    Accumulator each[MOST_ACCUMULATORS]
    intp count
    intp cell_bytes  # in all the accumulators
    Output* outputs
    intp output_count
    intp length, width  # as in Segments
    intp rows  # of a whole table
    Purpose purpose  # of the walk in hand
    const intp* order  # as in Segments, or NULL
    double ddof
    bint weighted
    bint in_runs  # every accumulator can take runs
    bint exact  # every accumulator has the same bits in any grouping
    bint recentres  # some accumulator has moments
    bint divides  # some output is divided
    intp tile_width  # columns that take a block's entries before the next ones do
    intp patch_cells
    bint sums_at_once  # the output is sums of rows, in the values' own kind
    bint in_place  # a patch may be longer than a block: the grouping is free, and nothing is staged

# A table holds one accumulator after another, each as rows of records. This is a place in it.
cdef struct Records:
    char* data
    intp cells  # that an accumulator has room for
    intp width
    intp row, column


cdef inline void update_accumulator(const Accumulator* acc, const Updates* updates) noexcept nogil:
    if acc.update:
        acc.update(NULL, updates)
    else:
        acc.apply(NULL, NULL, &updates.batch)


cdef inline intp padded(intp cells) noexcept nogil:
    """Room for so many cells, after which the next accumulator starts on a cache line."""
    return (cells + 63) & -64


cdef inline Records moved(Records records, intp rows, intp columns) noexcept nogil:
    records.row += rows
    records.column += columns
    return records


cdef inline Rows rows_in(const Accumulator* acc, Records records) noexcept nogil:
    cdef intp step = acc.fields * records.width * acc.size
    return Rows(records.data + acc.offset * records.cells + records.row * step
                + records.column * acc.size, counting_numbers, step, 0)


cdef inline Reading reading_of(
    const Accumulator* acc, Records records, intp count, intp width
) noexcept nogil:
    cdef Rows rows = rows_in(acc, records)
    return Reading(rows.data, rows.step, records.width * acc.size, count, width, acc.rules,
                   Statistic.VALUE, 0, 0)


cdef void start_accumulator(
    const Accumulator* acc, Records records, intp count, intp width
) noexcept nogil:
    cdef Rows rows = rows_in(acc, records)
    cdef intp i, field, gap = records.width * acc.size
    if records.width == 1 or acc.fields == 1 and width == records.width:
        loops.fill(rows.data, <const char*>acc.start, acc.fields * acc.size, count * width)
        return
    for i in range(count):
        for field in range(acc.fields):
            if i:
                memcpy(rows.data + i * rows.step + field * gap, rows.data + field * gap,
                       width * acc.size)
            else:
                loops.fill(rows.data + field * gap, <const char*>&acc.start[field], acc.size,
                           width)


cdef void start_records(
    const Aggregation* agg, Records records, intp count, intp width
) noexcept nogil:
    cdef intp k
    for k in range(agg.count):
        start_accumulator(&agg.each[k], records, count, width)


cdef bint recentre(
    const Aggregation* agg, Records records, intp count, intp width, bint restart
) noexcept nogil:
    """Whether a variance has lost digits. After a `restart`, the same entries will keep them."""
    cdef recentre_loop loop
    cdef Reading reading
    cdef bint lossy = False
    cdef intp k
    for k in range(agg.count):
        loop = segment_loops().states[<int>agg.each[k].state].recentre
        if loop:
            reading = reading_of(&agg.each[k], records, count, width)
            lossy |= loop(NULL, &reading, restart)
        elif restart:
            start_accumulator(&agg.each[k], records, count, width)
    if lossy:
        note(BY_RECENTRING)
    return lossy


cdef void close_totals(
    const Aggregation* agg, Records records, intp count, intp width
) noexcept nogil:
    """Make the sums of a softmax ready to divide by."""
    cdef Reading reading = reading_of(&agg.each[0], records, count, width)
    segment_loops().close_totals(&reading, agg.purpose == LOG_SOFTMAX)


cdef void merge_records(
    const Aggregation* agg, Records records, const intp* picks, Records others, intp count
) noexcept nogil:
    """Row i of the others goes into row picks[i]. There are at most BLOCK."""
    cdef const Accumulator* acc
    cdef Updates updates
    cdef intp k
    c_assert(count <= BLOCK)
    for k in range(agg.count):
        acc = &agg.each[k]
        updates.batch = plain_batch(
            rows_in(acc, records), rows_in(acc, others), count, records.width)
        updates.batch.target.picks = picks
        updates.gap, updates.rules = records.width * acc.size, acc.rules
        if acc.merge:
            acc.merge(NULL, &updates)
        else:
            acc.apply_merge(NULL, NULL, &updates.batch)


cdef void read_records(
    const Aggregation* agg, const Output* output, Records records, intp count, intp width,
    const intp* counts, char* buffer, char* out
) noexcept nogil:
    """Write the output of up to STAGED cells, which are whole rows or part of one."""
    cdef const Accumulator* acc = &agg.each[output.acc]
    cdef Reading reading = reading_of(acc, records, count, width)
    cdef char* values = reading.records
    if output.read == output.kind:
        buffer = out
    if output.divided:
        segment_loops().divide(
            <double*>buffer, <double*>values, counts, count, width * size_of(output.read) // 8)
        values = buffer
    elif acc.fields > 1:
        reading.statistic, reading.empty, reading.ddof = output.statistic, output.empty, agg.ddof
        segment_loops().states[<int>acc.state].finish(NULL, &reading, buffer, size_of(output.read))
        values = buffer
    if output.read != output.kind:
        loops.convert[<int>output.read][<int>output.kind](out, values, count * width)
    elif values != out:
        memcpy(out, values, count * width * size_of(output.kind))


cdef void finish_records(
    const Aggregation* agg, Records records, intp count, intp width, intp cell, const intp* counts,
    char* buffer
) noexcept nogil:
    """Write every output, from this cell of the result on."""
    cdef const Output* output
    cdef bint whole = width == agg.width == records.width
    cdef intp k, at, piece, column, row = 0, height = max(STAGED // width, 1) if whole else 1
    while row < count:
        for piece in range(ceil_div(width, STAGED)):
            column = piece * STAGED
            at = cell + row * agg.width + column
            for k in range(agg.output_count):
                output = &agg.outputs[k]
                read_records(
                    agg, output, moved(records, row, column), min(height, count - row),
                    min(width - column, <intp>STAGED), counts + row if output.divided else NULL,
                    buffer, output.data + at * size_of(output.kind))
        row += height
