# How an entry of a block reaches its state, alone or as a row.
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from cyops._loops.base.support cimport intp, prefetch, read_once, unaliased, usually
from cyops._loops.segment cimport states
from cyops._loops.segment.states cimport ComplexAverage, ComplexProduct, Entry, state_t, whole_t
from cyops._loops.segment.table cimport IN_RUNS, MOST_FIELDS, Rules, Updates


cdef enum:
    WIDE_PIECE = 64  # cells between two prefetches of those that follow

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


cdef inline intp position_of(const Updates* updates, intp i) noexcept nogil:
    return updates.start + (i if updates.pattern == IN_RUNS else updates.kept[i])


cdef inline Entry entry_of(
    state_t* state, Supply supply, const Updates* updates, intp i
) noexcept nogil:
    """Entry i of a single column."""
    return entry_at(
        state, supply, updates.batch.source.data, updates.weights, i, position_of(updates, i))


cdef inline void take(state_t* state, Supply supply, const Updates* updates, intp i) noexcept nogil:
    cdef Entry entry = entry_of(state, supply, updates, i)
    if not states.update_if_usual(state, entry, &updates.rules, True):
        states.update(state, entry, &updates.rules)


cdef inline bint find_record(state_t** record, const Updates* updates, intp i) noexcept nogil:
    cdef size_t slot = read_once(updates.batch.target.picks, i, sizeof(intp))
    if not usually(slot < updates.slots):
        updates.failed[0] = True
        return False
    record[0] = <state_t*>updates.batch.target.data + slot
    return True


cdef inline void fetch_column(
    state_t* state, Supply supply, const Updates* updates, intp i
) noexcept nogil:
    prefetch(
        updates.batch.source.data + i * value_size(state, supply) + updates.batch.prefetch_distance)
    prefetch(updates.batch.upcoming + i * updates.batch.upcoming_step)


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
