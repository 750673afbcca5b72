# The updates of a state by a whole run of its entries.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t, unsigned_t
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport I8, I16, I32, I64, U8, U16, U32
from cyops._loops.segment cimport states
from cyops._loops.segment.entries cimport (
    NARROW,
    WEIGHTED,
    WIDE_PIECE,
    Supply,
    entry_at,
    entry_of,
    fetch_column,
    find_record,
    position_of,
    take,
    update_row,
    value_size,
)
from cyops._loops.segment.states cimport (
    Average,
    Best,
    Edge,
    Entry,
    WholeBest,
    WholeEdge,
    moments_t,
    state_t,
)
from cyops._loops.segment.table cimport IN_RUNS, MOST_FIELDS, Updates, segment_loops
from cyops._loops.segment.windows cimport Keying, run_peak, winning_bits


cdef enum:
    SHORTEST_LANED = 256  # a shorter run does not repay the merging of the lanes

ctypedef fused sought_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double


cdef inline intp add_in_lanes(
    moments_t* state, Supply supply, const Updates* updates, intp i, intp end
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
        prefetch_span(updates.batch.source.data + i * size + updates.batch.prefetch_distance,
                      SUM_LANES * size)
        update_row(
            state, supply, <char*>lanes, sizeof(lanes[0]), updates.batch.source.data + i * size,
            updates.weights + i if supply == WEIGHTED else NULL, SUM_LANES, 0, updates.rules)
        i += SUM_LANES
    for j in range(SUM_LANES):
        states.read_state(&lane, <char*>&lanes[0][j], sizeof(lanes[0]))
        states.merge(state, <const moments_t*>&lane, &updates.rules)
    return i


cdef inline intp place_of(const sought_t* values, intp i, intp end, sought_t value) noexcept nogil:
    """The first that has this value, or else the last."""
    cdef int j, found = 0
    while i + SUM_LANES < end:
        for j in range(SUM_LANES):
            found |= <int>(values[i + j] == value)
        if found:
            break
        i += SUM_LANES
    while i < end - 1 and values[i] != value:
        i += 1
    return i


cdef inline void take_best(
    Best* state, const real_t* values, const Updates* updates, intp i, intp end
) noexcept nogil:
    """Only the first of the run's highest keys can win. It is sought only if its place matters."""
    cdef Entry entry = Entry(0, 0, 0, 1, position_of(updates, i))
    entry.real = run_peak(
        values, i, end, updates.batch.count, updates.rules.sign < 0, updates.rules.skipna != 0)
    if entry.real != entry.real:
        while updates.rules.placed and i < end - 1 and values[i] == values[i]:
            i += 1
        entry.position = position_of(updates, i)
    elif (entry.real == 0
          or updates.rules.placed and not entry.real * updates.rules.sign <= state.key):
        i = place_of(values, i, end, <real_t>entry.real)
        entry.real, entry.position = values[i], position_of(updates, i)  # zeros are of two kinds
    states.update(state, entry, &updates.rules)


cdef inline void take_whole_best(
    WholeBest* state, const unsigned_t* values, const Updates* updates, intp i, intp end
) noexcept nogil:
    """The same for integers, which come in their own kind."""
    cdef uint64_t sign = <uint64_t>(
        updates.kind in (I8, I16, I32, I64)) << 8 * sizeof(unsigned_t) - 1
    # Only times have either: an odd bias makes NaT win a maximum, and skipna makes it lose.
    cdef uint64_t wrapped = (updates.rules.bias & 1) - (updates.rules.skipna != 0)
    cdef unsigned_t bits = winning_bits(values, i, end, updates.batch.count, Keying(
        0, sign ^ updates.rules.flip, wrapped if sizeof(unsigned_t) == 8 else 0))
    cdef Entry entry = Entry(0, 0, (bits ^ sign) - sign, 1, 0)
    entry.position = position_of(
        updates, place_of(values, i, end, bits) if updates.rules.placed else i)
    states.update(state, entry, &updates.rules)


cdef inline intp edge_of(
    state_t* state, Supply supply, const Updates* updates, intp first, intp end
) noexcept nogil:
    """The first or last entry that is not left out, or any if they all are."""
    cdef intp _, i = end - 1 if updates.rules.last else first
    for _ in range(end - first - 1 if updates.rules.skipna else 0):
        if states.kept_mask(state, entry_of(state, supply, updates, i), &updates.rules):
            break
        i += -1 if updates.rules.last else 1
    return i


cdef inline void take_run(
    state_t* state, Supply supply, const Updates* updates, intp i, intp end
) noexcept nogil:
    cdef const void* values = updates.batch.source.data
    if state_t is Best:
        if supply == NARROW:
            take_best(state, <const float*>values, updates, i, end)
        else:
            take_best(state, <const double*>values, updates, i, end)
        i = end
    elif state_t is WholeBest:
        if updates.kind in (I8, U8):
            take_whole_best(state, <const uint8_t*>values, updates, i, end)
        elif updates.kind in (I16, U16):
            take_whole_best(state, <const uint16_t*>values, updates, i, end)
        elif updates.kind in (I32, U32):
            take_whole_best(state, <const uint32_t*>values, updates, i, end)
        else:
            take_whole_best(state, <const uint64_t*>values, updates, i, end)
        i = end
    elif state_t is Edge or state_t is WholeEdge:
        i = edge_of(state, supply, updates, i, end)
        end = i + 1
    elif state_t in moments_t:
        if end - i >= SHORTEST_LANED and updates.pattern == IN_RUNS:
            while i < end and state.weight == 0:
                take(state, supply, updates, i)
                i += 1
            i = add_in_lanes(state, supply, updates, i, end)
    for i in range(i, end):
        take(state, supply, updates, i)


cdef inline void update_runs(state_t* state, Supply supply, Updates updates) noexcept nogil:
    cdef state_t held
    cdef intp k, first = 0
    for k in range(updates.runs):
        if first == updates.ends[k]:
            continue
        if not find_record(&state, &updates, k if updates.pattern == IN_RUNS else first):
            return
        fetch_column(state, supply, &updates, first)
        held = state[0]
        take_run(&held, supply, &updates, first, updates.ends[k])
        state[0], first = held, updates.ends[k]


cdef inline void lay_out_terms(
    Average* state, Supply supply, const Updates* updates, bint counted
) noexcept nogil:
    cdef double* weights = updates.spare[0]
    cdef double* terms = updates.spare[1]
    cdef Average own
    cdef intp i, k
    for k in range(ceil_div(updates.batch.count, WIDE_PIECE)):
        i = k * WIDE_PIECE
        prefetch_span(updates.batch.source.data + i * value_size(state, supply)
                      + updates.batch.prefetch_distance,
                      WIDE_PIECE * value_size(state, supply))
        for i in range(i, min(i + WIDE_PIECE, updates.batch.count)):
            own.weight = own.total = -0.0
            states.update(&own, entry_at(
                state, supply, updates.batch.source.data, updates.weights, i, 0), &updates.rules)
            terms[i] = own.total
            if counted:
                weights[i] = own.weight


cdef inline void average_runs(Average* state, Supply supply, Updates updates) noexcept nogil:
    """Each value's own state is laid out, and its two fields are summed like any values."""
    cdef intp k
    if updates.rules.counted:
        lay_out_terms(state, supply, &updates, True)
    else:
        lay_out_terms(state, supply, &updates, False)
    updates.batch.prefetch_distance = 0
    for k in range(not updates.rules.counted, 2):
        segment_loops().add_runs[
            1](<double*>updates.batch.target.data + k, 2, updates.spare[k], &updates)
