# The updates of a state by a whole run of its entries.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t, unsigned_t
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport I8, I16, I32, I64, U8, U16, U32
from cyops._loops.segment cimport states
from cyops._loops.segment.entries cimport (
    FULL_SIZE,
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
from cyops._loops.segment.table cimport IN_RUNS, MOST_FIELDS, Feed, segment_loops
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
    Best* state, const real_t* values, const Feed* feed, intp i, intp end
) noexcept nogil:
    """Only the first of the run's highest keys can win. It is sought only if its place matters."""
    cdef Entry entry = Entry(0, 0, 0, 1, position_of(feed, i))
    entry.real = run_peak(
        values, i, end, feed.batch.count, feed.rules.sign < 0, feed.rules.skipna != 0)
    if entry.real != entry.real:
        while feed.rules.placed and i < end - 1 and values[i] == values[i]:
            i += 1
        entry.position = position_of(feed, i)
    elif entry.real == 0 or feed.rules.placed and not entry.real * feed.rules.sign <= state.key:
        i = place_of(values, i, end, <real_t>entry.real)
        entry.real, entry.position = values[i], position_of(feed, i)  # zeros are of two kinds
    states.update(state, entry, &feed.rules)


cdef inline void take_whole_best(
    WholeBest* state, const unsigned_t* values, const Feed* feed, intp i, intp end
) noexcept nogil:
    """The same for integers, which come in their own kind."""
    cdef uint64_t sign = <uint64_t>(feed.kind in (I8, I16, I32, I64)) << 8 * sizeof(unsigned_t) - 1
    # Only times have either: an odd bias makes NaT win a maximum, and skipna makes it lose.
    cdef uint64_t wrapped = (feed.rules.bias & 1) - (feed.rules.skipna != 0)
    cdef unsigned_t bits = winning_bits(values, i, end, feed.batch.count, Keying(
        0, sign ^ feed.rules.flip, wrapped if sizeof(unsigned_t) == 8 else 0))
    cdef Entry entry = Entry(0, 0, (bits ^ sign) - sign, 1, 0)
    entry.position = position_of(feed, place_of(values, i, end, bits) if feed.rules.placed else i)
    states.update(state, entry, &feed.rules)


cdef inline intp edge_of(
    state_t* state, Supply supply, const Feed* feed, intp first, intp end
) noexcept nogil:
    """The first or last entry that is not left out, or any if they all are."""
    cdef intp _, i = end - 1 if feed.rules.last else first
    for _ in range(end - first - 1 if feed.rules.skipna else 0):
        if states.kept_mask(state, entry_of(state, supply, feed, i), &feed.rules):
            break
        i += -1 if feed.rules.last else 1
    return i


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
        if feed.kind in (I8, U8):
            take_whole_best(state, <const uint8_t*>values, feed, i, end)
        elif feed.kind in (I16, U16):
            take_whole_best(state, <const uint16_t*>values, feed, i, end)
        elif feed.kind in (I32, U32):
            take_whole_best(state, <const uint32_t*>values, feed, i, end)
        else:
            take_whole_best(state, <const uint64_t*>values, feed, i, end)
        i = end
    elif state_t is Edge or state_t is WholeEdge:
        i = edge_of(state, supply, feed, i, end)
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


cdef inline void lay_out_terms(
    Average* state, Supply supply, const Feed* feed, bint counted
) noexcept nogil:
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
            terms[i] = own.total
            if counted:
                weights[i] = own.weight


cdef inline void average_runs(Average* state, Supply supply, Feed feed) noexcept nogil:
    """Each value's own state is laid out, and its two fields are summed like any values."""
    cdef intp k
    if feed.rules.counted:
        lay_out_terms(state, supply, &feed, True)
    else:
        lay_out_terms(state, supply, &feed, False)
    feed.batch.lead = 0
    for k in range(not feed.rules.counted, 2):
        segment_loops.add_runs[1](<double*>feed.batch.target.data + k, 2, feed.spare[k], &feed)
