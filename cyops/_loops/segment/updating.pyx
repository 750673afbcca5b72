# The loops around a state's `update`: over scattered entries, over rows, and over runs.
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from cyops._loops.base.fetching cimport (
    LINE,
    ROW_PREFIX,
    ROWS_IN_FLIGHT,
    STREAM_AHEAD,
    Lookahead,
    fetch_ahead,
    look_ahead,
    prefetch_span,
    prefetch_span_near,
)
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport either, real_t, unsigned_t
from cyops._loops.base.support cimport ceil_div, intp, prefetch, read_once, unaliased, usually
from cyops._loops.base.table cimport (
    BOOL,
    F32,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    Rows,
    apply_loop,
    are_evenly_spaced,
    row_at,
)
from cyops._loops.segment cimport states
from cyops._loops.segment.states cimport (
    Average,
    Best,
    ComplexAverage,
    ComplexProduct,
    Edge,
    Entry,
    Moments,
    Product,
    Sum,
    WholeBest,
    WholeEdge,
    WholeMoments,
    moments_t,
    state_t,
    whole_t,
)
from cyops._loops.segment.table cimport (
    IN_RUNS,
    MOST_FIELDS,
    SPREAD,
    TRAILING,
    TRAILING_RUNS,
    Feed,
    Rules,
    segment_loops,
)
from cyops._loops.segment.windows cimport Keying, run_peak, winning_bits

cdef enum:
    FETCH_GROUP = 8  # entries between two prefetches of their streams
    RECORDS_AHEAD = ROWS_IN_FLIGHT // (2 * LINE)
    WIDE_PIECE = 64  # cells of a wide row between two prefetches of the next rows
    STACKED_ROWS = 4
    SHORTEST_LANED = 256  # a shorter run does not repay the merging of the lanes

ctypedef fused weighing_t:
    Average
    ComplexAverage
    Moments
    WholeMoments

# How the values lie. It is a constant in each loop.
cdef enum Supply:
    FULL_SIZE
    NARROW
    WEIGHTED


cdef inline intp value_size(state_t* state, Supply supply) noexcept nogil:
    cdef bint paired = state_t is ComplexProduct or state_t is ComplexAverage
    return 16 if paired else 4 if supply == NARROW else 8


cdef inline Entry entry_at(
    state_t* state, Supply supply, const char* values, const double* weights, intp i,
    int64_t position
) noexcept nogil:
    cdef Entry entry = Entry(0, 0, 0, weights[i] if supply == WEIGHTED else 1.0, position)
    if state_t in whole_t:
        entry.whole = (<const int64_t*>values)[i]
    elif state_t is ComplexProduct or state_t is ComplexAverage:
        entry.real = (<const double*>values)[2 * i]
        entry.imaginary = (<const double*>values)[2 * i + 1]
    else:
        entry.real = (<const float*>values)[i] if supply == NARROW else (<const double*>values)[i]
    return entry


cdef inline intp position_of(const Feed* feed, intp i) noexcept nogil:
    return feed.start + (i if feed.walk == IN_RUNS else feed.kept[i])


cdef inline void take(state_t* state, Supply supply, const Feed* feed, intp i) noexcept nogil:
    """Entry i of a single column."""
    cdef Entry entry = entry_at(
        state, supply, feed.batch.source.data, feed.weights, i, position_of(feed, i))
    states.update_one(state, entry, &feed.rules)


cdef inline bint find_record(state_t** record, const Feed* feed, intp i) noexcept nogil:
    cdef size_t slot = read_once(feed.batch.target.picks, i, sizeof(intp))
    if not usually(slot < feed.slots):
        feed.failed[0] = True
        return False
    record[0] = <state_t*>feed.batch.target.data + slot
    return True


cdef inline void fetch_record(state_t* state, const Feed* feed, intp i) noexcept nogil:
    """Its slot is unchecked, so the address is not formed as a pointer."""
    prefetch(<void*>(<size_t>feed.batch.target.data
                     + read_once(feed.batch.target.picks, i, sizeof(intp)) * sizeof(state_t)))


cdef inline void fetch_column(
    state_t* state, Supply supply, const Feed* feed, intp i
) noexcept nogil:
    prefetch(feed.batch.source.data + i * value_size(state, supply) + feed.batch.lead)
    prefetch(feed.batch.upcoming + i * feed.batch.upcoming_step)


cdef inline void spread_column(
    state_t* state, Supply supply, Feed feed, bint trailing, bint sparse
) noexcept nogil:
    cdef state_t* trail = <state_t*>feed.spare[0]
    cdef intp k, i = 0
    feed.walk, feed.rules.sparse = SPREAD, sparse  # as constants
    while i + FETCH_GROUP <= feed.batch.count:
        fetch_column(state, supply, &feed, i)
        if trailing:  # it may be the result itself
            prefetch(<char*>(trail + i) + <intp>STREAM_AHEAD)
        if i + RECORDS_AHEAD + FETCH_GROUP <= feed.batch.target.reach:
            for k in range(FETCH_GROUP):
                fetch_record(state, &feed, i + k + RECORDS_AHEAD)
        for k in range(FETCH_GROUP):
            if not find_record(&state, &feed, i + k):
                return
            take(state, supply, &feed, i + k)
            if trailing:
                trail[i + k] = state[0]
        i += FETCH_GROUP
    while i < feed.batch.count and find_record(&state, &feed, i):
        take(state, supply, &feed, i)
        if trailing:
            trail[i] = state[0]
        i += 1


cdef inline void trail_runs(state_t* state, Supply supply, Feed feed) noexcept nogil:
    cdef const intp* picks = feed.batch.target.picks
    cdef state_t held
    cdef intp slot, i = 0
    feed.walk = SPREAD  # as a constant
    while i < feed.batch.count and find_record(&state, &feed, i):
        held, slot = state[0], picks[i]
        while True:
            take(&held, supply, &feed, i)
            (<state_t*>feed.spare[0])[i] = held
            i += 1
            if i == feed.batch.count or picks[i] != slot:
                break
        state[0] = held


cdef inline void update_fields(
    state_t* state, Supply supply, unaliased a, unaliased b, unaliased c, unaliased d, unaliased e,
    unaliased f, unaliased values, unaliased weights, intp count, int64_t position, Rules rules
) noexcept nogil:
    """The fields come apart, so that the compiler knows that they do not overlap."""
    cdef char* fields[MOST_FIELDS]
    cdef state_t held
    cdef intp j, k
    fields[0], fields[1], fields[2], fields[3], fields[4], fields[5] = a, b, c, d, e, f
    for j in range(count):
        for k in range(<intp>sizeof(state_t) // 8):
            memcpy(<char*>&held + 8 * k, fields[k] + 8 * j, 8)
        states.update(&held, entry_at(state, supply, values, <double*>weights, j, position), &rules)
        for k in range(<intp>sizeof(state_t) // 8):
            memcpy(fields[k] + 8 * j, <char*>&held + 8 * k, 8)


cdef inline void update_row(
    state_t* state, Supply supply, char* cells, intp gap, const char* values, const double* weights,
    intp count, int64_t position, Rules rules
) noexcept nogil:
    update_fields(
        state, supply, cells, cells + gap, cells + 2 * gap, cells + 3 * gap, cells + 4 * gap,
        cells + 5 * gap, <char*>values, <char*>weights, count, position, rules)


cdef inline void average_columns(
    unaliased weights, unaliased totals, const real_t* values, intp step, intp count
) noexcept nogil:
    cdef real_t value, present
    cdef double total
    cdef intp j, k
    for j in range(count):
        present, total = 0, (<double*>totals)[j]
        for k in range(STACKED_ROWS):
            value = (<const real_t*>(<const char*>values + k * step))[j]
            present += either(value == value, <real_t>1, <real_t>0)
            total += either(value == value, value, <real_t>0)
        (<double*>weights)[j] += present
        (<double*>totals)[j] = total


cdef inline bint average_stack(const real_t* types, const Feed* feed, intp i) noexcept nogil:
    """Under skipna, a few rows with one record load and store it once. False for any others."""
    cdef const Rows* rows = &feed.batch.source
    cdef const intp* picks = feed.batch.target.picks + i
    cdef char* record = row_at(feed.batch.target, i)
    cdef const real_t* values = <const real_t*>row_at(rows[0], i)
    cdef intp k, j = 0
    if not (feed.rules.skipna and i + STACKED_ROWS <= feed.batch.count
            and are_evenly_spaced(rows[0]) and picks[0] == picks[1] == picks[2] == picks[3]):
        return False
    while j < feed.batch.width:
        for k in range(STACKED_ROWS, 2 * STACKED_ROWS):
            prefetch_span(<const char*>(values + j) + k * rows.step, WIDE_PIECE * sizeof(real_t))
        average_columns(record + 8 * j, record + 8 * j + feed.gap, values + j, rows.step,
                        min(feed.batch.width - j, <intp>WIDE_PIECE))
        j += WIDE_PIECE
    return True


cdef inline void spread_rows(state_t* state, Supply supply, Feed feed) noexcept nogil:
    cdef intp width = feed.batch.width, size = value_size(state, supply)
    cdef Lookahead targets = look_ahead(feed.batch.target, feed.batch.target.step)
    cdef Lookahead sources = look_ahead(feed.batch.source, width * size)
    cdef bint wide = width * size > ROW_PREFIX
    cdef intp j, count, i = 0
    while i < feed.batch.count:
        if state_t is Average and wide and supply != WEIGHTED and (
                average_stack(<float*>NULL, &feed, i) if supply == NARROW
                else average_stack(<double*>NULL, &feed, i)):
            i += STACKED_ROWS
            continue
        fetch_ahead(&targets, i)
        if not wide:
            prefetch(row_at(feed.batch.source, i) + feed.batch.lead)
            fetch_ahead(&sources, i)
        j = 0
        while j < width:
            count = min(width - j, <intp>WIDE_PIECE) if wide else width
            if wide and i + 2 < feed.batch.source.reach:
                prefetch_span(row_at(feed.batch.source, i + 2) + j * size, WIDE_PIECE * size)
                prefetch_span_near(row_at(feed.batch.source, i + 1) + j * size, WIDE_PIECE * size)
            update_row(state, supply, row_at(feed.batch.target, i) + 8 * j, feed.gap,
                       row_at(feed.batch.source, i) + j * size,
                       feed.weights + i * width + j if supply == WEIGHTED else NULL, count,
                       feed.start + feed.kept[i], feed.rules)
            j += count
        i += 1


cdef inline intp add_in_lanes(
    moments_t* state, Supply supply, const Feed* feed, intp i, intp end
) noexcept nogil:
    """Most of a long run, as rows of lanes that share the state's shift. Returns where it ended."""
    cdef uint64_t[MOST_FIELDS][SUM_LANES] lanes
    cdef intp j, size = value_size(state, supply)
    cdef moments_t lane
    states.start(&lane)
    lane.shift = state.shift
    for j in range(SUM_LANES):
        states.write_state(<char*>&lanes[0][j], &lane, sizeof(lanes[0]))
    while i + SUM_LANES <= end:
        prefetch_span(feed.batch.source.data + i * size + feed.batch.lead, SUM_LANES * size)
        update_row(state, supply, <char*>lanes, sizeof(lanes[0]), feed.batch.source.data + i * size,
                   feed.weights + i if supply == WEIGHTED else NULL, SUM_LANES, 0, feed.rules)
        i += SUM_LANES
    for j in range(SUM_LANES):
        states.read_state(&lane, <char*>&lanes[0][j], sizeof(lanes[0]))
        states.merge(state, <const moments_t*>&lane, &feed.rules)
    return i


cdef inline void take_best(
    Best* state, const real_t* values, const Feed* feed, intp i, intp end
) noexcept nogil:
    """Only the first of the run's highest keys can win. It is sought only if its place matters."""
    cdef Entry entry = Entry(0, 0, 0, 1, position_of(feed, i))
    entry.real = run_peak(values, i, end, feed.batch.count, feed.rules.sign < 0)
    if entry.real != entry.real:
        for i in range(i, end):
            take(state, NARROW if real_t is float else FULL_SIZE, feed, i)
        return
    if entry.real == 0 or feed.rules.placed and not entry.real * feed.rules.sign <= state.key:
        while i < end - 1 and values[i] != entry.real:
            i += 1
        entry.real, entry.position = values[i], position_of(feed, i)  # zeros are of two kinds
    states.update(state, entry, &feed.rules)


cdef inline void take_whole_best(
    WholeBest* state, const unsigned_t* values, const Feed* feed, intp i, intp end
) noexcept nogil:
    """The same for integers, which come in their own kind."""
    cdef uint64_t sign = <uint64_t>(feed.kind in (I8, I16, I32, I64)) << 8 * sizeof(unsigned_t) - 1
    cdef unsigned_t bits = winning_bits(values, i, end, feed.batch.count, Keying(
        0, sign ^ feed.rules.flip, feed.rules.bias & (sizeof(unsigned_t) == 8)))
    cdef Entry entry = Entry(0, 0, (bits ^ sign) - sign, 1, 0)
    while feed.rules.placed and i < end - 1 and values[i] != bits:
        i += 1
    entry.position = position_of(feed, i)
    states.update(state, entry, &feed.rules)


cdef inline void take_best_flag(
    WholeBest* state, const char* flags, const Feed* feed, intp i, intp end
) noexcept nogil:
    """The same for bool. Nothing beats the first True, or the first False, so the search ends."""
    cdef bint sought = not feed.rules.flip, found
    if state.position >= 0 and state.key == (1 if sought else -1):
        return
    if sought:
        found = flags[i] != 0 or memcmp(flags + i, flags + i + 1, end - i - 1) != 0
    else:
        found = memchr(flags + i, 0, end - i) != NULL
    while found and feed.rules.placed and i < end - 1 and (flags[i] != 0) != sought:
        i += 1
    states.update(state, Entry(0, 0, found == sought, 1, position_of(feed, i)), &feed.rules)


cdef inline intp multiply_in_parts(
    Product* state, const double* values, intp i, intp end
) noexcept nogil:
    """Four stretches at once, unless one leaves the range of float64. Returns where it ended."""
    cdef double[4] parts = [1, 1, 1, 1]
    cdef intp j, k, length = (end - i) // 4
    for j in range(i, i + length):
        for k in range(4):
            parts[k] *= values[j + k * length]
    for k in range(4):
        if not 1e-100 < fabs(parts[k]) < 1e100:
            return i
    for k in range(4):
        state.total *= parts[k]
    return i + 4 * length


cdef inline void take_run(
    state_t* state, Supply supply, const Feed* feed, intp i, intp end
) noexcept nogil:
    cdef const void* values = feed.batch.source.data
    if state_t is Best:
        if supply == NARROW:
            take_best(state, <const float*>values, feed, i, end)
        else:
            take_best(state, <const double*>values, feed, i, end)
        i = end
    elif state_t is WholeBest:
        if not feed.rules.skipna:
            if feed.kind == BOOL:
                take_best_flag(state, <const char*>values, feed, i, end)
            elif feed.kind in (I8, U8):
                take_whole_best(state, <const uint8_t*>values, feed, i, end)
            elif feed.kind in (I16, U16):
                take_whole_best(state, <const uint16_t*>values, feed, i, end)
            elif feed.kind in (I32, U32):
                take_whole_best(state, <const uint32_t*>values, feed, i, end)
            else:
                take_whole_best(state, <const uint64_t*>values, feed, i, end)
            return
    elif state_t is Product:
        if end - i >= SUM_LANES and feed.walk == IN_RUNS:
            i = multiply_in_parts(state, <const double*>values, i, end)
    elif state_t is Edge or state_t is WholeEdge:
        if not feed.rules.skipna:
            i = end - 1 if feed.rules.last else i
            end = i + 1
    elif state_t in moments_t:
        if end - i >= SHORTEST_LANED and feed.walk == IN_RUNS:
            while i < end and state.weight == 0:
                take(state, supply, feed, i)
                i += 1
            i = add_in_lanes(state, supply, feed, i, end)
    for i in range(i, end):
        take(state, supply, feed, i)


cdef inline void update_runs(state_t* state, Supply supply, Feed feed) noexcept nogil:
    cdef state_t held
    cdef intp k, first = 0
    for k in range(feed.runs):
        if first == feed.ends[k]:
            continue
        if not find_record(&state, &feed, k if feed.walk == IN_RUNS else first):
            return
        fetch_column(state, supply, &feed, first)
        held = state[0]
        take_run(&held, supply, &feed, first, feed.ends[k])
        state[0], first = held, feed.ends[k]


cdef inline void average_runs(Average* state, Supply supply, Feed feed) noexcept nogil:
    """Each value's own state is laid out, and its two fields are summed like any values."""
    cdef double* weights = feed.spare[0]
    cdef double* terms = feed.spare[1]
    cdef Average own
    cdef intp i, k
    for k in range(ceil_div(feed.batch.count, WIDE_PIECE)):
        i = k * WIDE_PIECE
        prefetch_span(feed.batch.source.data + i * value_size(state, supply) + feed.batch.lead,
                      WIDE_PIECE * value_size(state, supply))
        for i in range(i, min(i + WIDE_PIECE, feed.batch.count)):
            own.weight = own.total = -0.0
            states.update(&own, entry_at(
                state, supply, feed.batch.source.data, feed.weights, i, 0), &feed.rules)
            weights[i], terms[i] = own.weight, own.total
    feed.batch.lead = 0
    for k in range(2):
        segment_loops.add_runs[1](<double*>feed.batch.target.data + k, 2, feed.spare[k], 1, &feed)


cdef inline void update_as(state_t* state, Supply supply, const Feed* feed) noexcept nogil:
    cdef bint scanned = supply != WEIGHTED and state_t not in moments_t  # which shortens the build
    if scanned and feed.walk == TRAILING:
        spread_column(state, supply, feed[0], True, False)
    elif scanned and feed.walk == TRAILING_RUNS:
        trail_runs(state, supply, feed[0])
    elif state_t is Average and feed.walk == IN_RUNS and feed.batch.count >= 12 * feed.runs:
        average_runs(<Average*>state, supply, feed[0])
    elif feed.walk != SPREAD:
        update_runs(state, supply, feed[0])
    elif (state_t in moments_t or state_t is Best or state_t is WholeBest) and (
            feed.gap == 8 and feed.rules.sparse):
        spread_column(state, supply, feed[0], False, True)
    elif feed.gap == 8:
        spread_column(state, supply, feed[0], False, False)
    else:
        spread_rows(state, supply, feed[0])


cdef void update_states(state_t* state, void* unused, const Feed* feed) noexcept nogil:
    if state_t is Sum and feed.walk == IN_RUNS:
        segment_loops.add_runs[feed.kind != F32](
            <double*>feed.batch.target.data, 1, feed.batch.source.data,
            feed.batch.source.step >> (2 if feed.kind == F32 else 3), feed)
    elif state_t in weighing_t and feed.weights:
        update_as(state, WEIGHTED, feed)
    elif (state_t is Sum or state_t is Average or state_t is Best) and feed.kind == F32:
        update_as(state, NARROW, feed)
    else:
        update_as(state, FULL_SIZE, feed)


cdef void enter_update(state_t* state, int code) noexcept:
    cdef state_t first
    states.start(&first)
    memcpy(segment_loops.states[code].start, &first, sizeof(first))
    segment_loops.states[code].fields = sizeof(first) // 8
    if state_t is not states.Exps:
        segment_loops.states[code].update = <apply_loop>update_states[state_t]
