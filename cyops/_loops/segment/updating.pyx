# The loops around a state's `update` for scattered entries and rows, and the choice of loop.
from libc.string cimport memcpy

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
from cyops._loops.base.numbers cimport either, real_t
from cyops._loops.base.support cimport intp, prefetch, read_once, unaliased, usually
from cyops._loops.base.table cimport F32, are_evenly_spaced, row_at
from cyops._loops.segment cimport states
from cyops._loops.segment.entries cimport (
    FULL_SIZE,
    NARROW,
    WEIGHTED,
    WIDE_PIECE,
    Supply,
    entry_of,
    fetch_column,
    find_record,
    take,
    update_row,
    value_size,
)
from cyops._loops.segment.running cimport average_runs, update_runs
from cyops._loops.segment.states cimport (
    Average,
    Best,
    ComplexAverage,
    Entry,
    Moments,
    Sum,
    WholeMoments,
    moments_t,
    state_t,
)
from cyops._loops.segment.table cimport (
    IN_RUNS,
    SPREAD,
    TRAILING,
    TRAILING_RUNS,
    Updates,
    segment_loops,
    state_loop,
)

cdef enum:
    FETCH_GROUP = 8  # entries between two prefetches of their streams
    GRACED_GROUPS = 5  # that count as usual, so that a block is not judged by its first few
    RECORDS_AHEAD = ROWS_IN_FLIGHT // (2 * LINE)
    STACKED_ROWS = 4  # of a mean, which are added to their record together

ctypedef fused weighing_t:
    Average
    ComplexAverage
    Moments
    WholeMoments


cdef inline void fetch_record(state_t* state, const Updates* updates, intp i) noexcept nogil:
    """Its slot is unchecked, so the address is not formed as a pointer."""
    cdef size_t record = (<size_t>updates.batch.target.data + read_once(
        updates.batch.target.picks, i, sizeof(intp)) * sizeof(state_t))
    prefetch(<void*>record)
    if LINE % sizeof(state_t):  # it may straddle two lines
        prefetch(<void*>(record + sizeof(state_t) - 1))


cdef inline void fetch_group(
    state_t* state, Supply supply, const Updates* updates, intp i, bint trailing
) noexcept nogil:
    cdef intp k
    fetch_column(state, supply, updates, i)
    if trailing:  # it may be the result itself
        prefetch(<char*>(<state_t*>updates.spare[0] + i) + <intp>STREAM_AHEAD)
    if i + RECORDS_AHEAD + FETCH_GROUP <= updates.batch.target.reach:
        for k in range(FETCH_GROUP):
            fetch_record(state, updates, i + k + RECORDS_AHEAD)


cdef inline void leave_state(state_t* state, const Updates* updates, intp i) noexcept nogil:
    """In the trail, by fields: one wide load would wait for the stores of the update."""
    states.write_state(<char*>updates.spare[0] + i * sizeof(state_t), <const state_t*>state, 8)


cdef inline intp take_usual(
    state_t* state, Supply supply, const Updates* updates, intp i, bint trailing
) noexcept nogil:
    """Take a group of entries up to any rare one, and return how many. So gcc unrolls the loop."""
    cdef intp k
    for k in range(FETCH_GROUP):
        if not (find_record(&state, updates, i + k) and states.update_if_usual(
                state, entry_of(state, supply, updates, i + k), &updates.rules, False)):
            return k
        if trailing:
            leave_state(state, updates, i + k)
    return FETCH_GROUP


cdef inline bint take_rest(
    state_t* state, Supply supply, const Updates* updates, intp i, intp end, bint trailing,
    bint branching
) noexcept nogil:
    """False at a bad slot."""
    cdef Entry entry
    for i in range(i, min(end, updates.batch.count)):
        if not find_record(&state, updates, i):
            return False
        entry = entry_of(state, supply, updates, i)
        if not (branching and states.update_if_usual(state, entry, &updates.rules, False)):
            states.update(state, entry, &updates.rules)
        if trailing:
            leave_state(state, updates, i)
    return True


cdef inline void spread_column(
    state_t* state, Supply supply, Updates updates, bint trailing
) noexcept nogil:
    """Once two groups in three have had a missing value, the rest take no branch for those."""
    cdef intp taken, i = 0, rare_groups = 0
    cdef intp end = 0 if states.is_often_new(state, &updates.rules) else updates.batch.count
    updates.pattern, updates.rules.sparse = SPREAD, False  # as constants
    while i + FETCH_GROUP <= end:
        fetch_group(state, supply, &updates, i, trailing)
        taken = take_usual(state, supply, &updates, i, trailing)
        if not usually(taken == FETCH_GROUP):
            rare_groups += 1
            if updates.rules.skipna and 3 * rare_groups > 2 * (i // FETCH_GROUP + GRACED_GROUPS):
                end = 0
            if not take_rest(state, supply, &updates, i + taken, i + FETCH_GROUP, trailing, True):
                return
        i += FETCH_GROUP
    while i < updates.batch.count:
        fetch_group(state, supply, &updates, i, trailing)
        if not take_rest(state, supply, &updates, i, i + FETCH_GROUP, trailing, False):
            return
        i += FETCH_GROUP


cdef inline void trail_runs(state_t* state, Supply supply, Updates updates) noexcept nogil:
    cdef const intp* picks = updates.batch.target.picks
    cdef state_t held
    cdef intp slot, i = 0
    updates.pattern = SPREAD  # as a constant
    while i < updates.batch.count and find_record(&state, &updates, i):
        held, slot = state[0], picks[i]
        while True:
            take(&held, supply, &updates, i)
            leave_state(&held, &updates, i)
            i += 1
            if i == updates.batch.count or picks[i] != slot:
                break
        state[0] = held


cdef inline void average_columns(
    unaliased weights, unaliased totals, const real_t* values, intp step, intp count, intp rows
) noexcept nogil:
    cdef real_t value, present
    cdef double total
    cdef intp j, k
    for j in range(count):
        present, total = 0, (<double*>totals)[j]
        for k in range(rows):
            value = (<const real_t*>(<const char*>values + k * step))[j]
            present += either(value == value, <real_t>1, <real_t>0)
            total += either(value == value, value, <real_t>0)
        (<double*>weights)[j] += present
        (<double*>totals)[j] = total


cdef inline intp average_rows(
    const real_t* types, const Updates* updates, intp i, intp rows
) noexcept nogil:
    cdef char* record = row_at(updates.batch.target, i)
    cdef const real_t* values = <const real_t*>row_at(updates.batch.source, i)
    cdef intp k, j = 0, step = updates.batch.source.step
    while j < updates.batch.width:
        for k in range(STACKED_ROWS, STACKED_ROWS + rows):
            prefetch_span(<const char*>(values + j) + k * step, WIDE_PIECE * sizeof(real_t))
        average_columns(record + 8 * j, record + 8 * j + updates.gap, values + j, step,
                        min(updates.batch.width - j, <intp>WIDE_PIECE), rows)
        j += WIDE_PIECE
    return rows


cdef inline intp average_stack(const real_t* types, const Updates* updates, intp i) noexcept nogil:
    """Under skipna, a few rows with one record load and store it once. Returns how many it took."""
    cdef const intp* picks = updates.batch.target.picks + i
    if i + STACKED_ROWS <= updates.batch.count and picks[0] == picks[1] == picks[2] == picks[3]:
        return average_rows(types, updates, i, STACKED_ROWS)
    return average_rows(types, updates, i, 1)


cdef inline void spread_rows(state_t* state, Supply supply, Updates updates) noexcept nogil:
    cdef intp width = updates.batch.width, size = value_size(state, supply)
    cdef Lookahead targets = look_ahead(updates.batch.target, updates.batch.target.step)
    cdef Lookahead sources = look_ahead(updates.batch.source, width * size)
    cdef bint wide = width * size > ROW_PREFIX
    cdef bint stacks = wide and updates.rules.skipna and are_evenly_spaced(updates.batch.source)
    cdef intp j, count, i = 0
    while i < updates.batch.count:
        if state_t is Average and supply != WEIGHTED and stacks:
            i += (average_stack(<float*>NULL, &updates, i) if supply == NARROW
                  else average_stack(<double*>NULL, &updates, i))
            continue
        fetch_ahead(&targets, i)
        if not wide:
            prefetch(row_at(updates.batch.source, i) + updates.batch.prefetch_distance)
            fetch_ahead(&sources, i)
        j = 0
        while j < width:
            count = min(width - j, <intp>WIDE_PIECE) if wide else width
            if wide and i + 2 < updates.batch.source.reach:
                prefetch_span(row_at(updates.batch.source, i + 2) + j * size, WIDE_PIECE * size)
                prefetch_span_near(
                    row_at(updates.batch.source, i + 1) + j * size, WIDE_PIECE * size)
            update_row(state, supply, row_at(updates.batch.target, i) + 8 * j, updates.gap,
                       row_at(updates.batch.source, i) + j * size,
                       updates.weights + i * width + j if supply == WEIGHTED else NULL, count,
                       updates.start + updates.kept[i], updates.rules)
            j += count
        i += 1


cdef inline void update_as(state_t* state, Supply supply, const Updates* updates) noexcept nogil:
    cdef bint scanned = supply != WEIGHTED and state_t not in moments_t  # which shortens the build
    if scanned and updates.pattern == TRAILING:
        spread_column(state, supply, updates[0], True)
    elif scanned and updates.pattern == TRAILING_RUNS:
        trail_runs(state, supply, updates[0])
    elif (state_t is Average and updates.pattern == IN_RUNS
          and updates.batch.count >= 12 * updates.runs):
        average_runs(<Average*>state, supply, updates[0])
    elif updates.pattern != SPREAD:
        update_runs(state, supply, updates[0])
    elif updates.gap == 8:
        spread_column(state, supply, updates[0], False)
    else:
        spread_rows(state, supply, updates[0])


cdef void update_states(state_t* state, const Updates* updates) noexcept nogil:
    if state_t is Sum and updates.pattern == IN_RUNS:
        segment_loops().add_runs[updates.kind != F32](
            <double*>updates.batch.target.data, 1, updates.batch.source.data, updates)
    elif state_t in weighing_t and updates.weights:
        update_as(state, WEIGHTED, updates)
    elif (state_t is Sum or state_t is Average or state_t is Best) and updates.kind == F32:
        update_as(state, NARROW, updates)
    else:
        update_as(state, FULL_SIZE, updates)


cdef void enter_update(state_t* state, int code) noexcept:
    cdef state_t first
    states.start(&first)
    memcpy(segment_loops().states[code].start, &first, sizeof(first))
    segment_loops().states[code].fields = sizeof(first) // 8
    if state_t is not states.Exps:
        segment_loops().states[code].update = <state_loop>update_states[state_t]
