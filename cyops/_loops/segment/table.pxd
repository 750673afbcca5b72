# What the segment family's core and loops share: the loops' arguments, and their table.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, Batch, Family, Kind, family_loops


cdef enum:
    MOST_FIELDS = 6  # of 8 bytes, in a state

# Each but SCATTERED has its struct in states.pxd. The WHOLE ones take int64.
cdef enum StateKind:
    SUM
    WHOLE_SUM
    PRODUCT
    WHOLE_PRODUCT
    COMPLEX_PRODUCT
    AVERAGE
    COMPLEX_AVERAGE
    MOMENTS
    WHOLE_MOMENTS
    SUMMARY
    BEST
    WHOLE_BEST
    EDGE
    WHOLE_EDGE
    TICKS
    EXPS
    SCATTERED  # one cell, which an op of the scatters updates and merges
    STATES

# What can be read from a finished state.
cdef enum Statistic:
    VALUE
    POSITION
    COUNT  # of the values, as int64
    WEIGHT  # the same, as float64
    EMPTY  # 1 if there are none
    CARRY  # 1 if a sum of times does not fit
    MEAN
    VARIANCE
    DEVIATION
    LOWEST
    HIGHEST

cdef struct Rules:
    uint64_t skipna  # all ones, or 0
    bint last  # an edge is the last value, and not the first
    bint sparse  # most states get few values, so a rare case is no longer rare
    bint counted  # the number or the weight of the values is asked for
    bint placed  # the position of the best value is asked for
    # The best value has the highest key: value * sign, or for an int64 (value + bias) ^ flip.
    double sign
    uint64_t bias, flip

# How the entries of a block meet their records.
cdef enum Pattern:
    SPREAD  # entry i has record picks[i]
    IN_RUNS  # the entries before ends[k] have record picks[k]
    REPEATING  # as SPREAD, in one column; the record changes only at the ends
    TRAILING  # as SPREAD, in one column; the state after each entry is written down too
    TRAILING_RUNS  # the same, where most entries have the record of the one before
    WHOLE_ROWS  # as IN_RUNS, but each run is a whole segment, and its record is its row of results

# A record has the states of one segment's row: first one field of every column, then the next.
cdef struct Updates:
    Batch batch  # the target has the records; to merge, so has the source
    intp gap  # bytes from one field to the next
    Rules rules
    Pattern pattern
    Kind kind  # of the values
    const double* weights  # one for each cell, or NULL
    intp start
    const intp* kept  # entry i has the position start + kept[i]
    const intp* ends
    intp runs
    size_t slots  # in one column the picks may be unchecked, and must lie below this
    bint* failed
    double* spare[2]  # a word for each cell; the first takes the trail

# Records that follow one another, and what to read from them.
cdef struct Reading:
    char* records
    intp step
    intp gap
    intp count
    intp width
    Rules rules
    Statistic statistic
    int64_t empty  # the bits of the value of no values
    double ddof

# A stretch of ids that may be sorted. They count as -1 below the segments, and as `size` above.
cdef struct Sorted:
    intp* offsets
    intp size
    intp reached  # the offsets are known up to this id
    intp limit  # the stretch's last id

# Which quantiles to take, and how the items' bits sort.
cdef struct Quantiles:
    const double* levels  # rising
    const intp* places  # where each result goes, in bytes
    intp count
    Kind kind
    bint skipna
    uint64_t sign  # the bit, if there is one
    uint64_t negative  # the other bits that a negative item has reversed
    uint64_t largest  # magnitude; above it is NaN

# The first argument of a loop that is fused over states is unused, and only gives the type.
ctypedef void (*state_loop)(void*, const Updates*) noexcept nogil
ctypedef void (*finish_loop)(void*, const Reading*, char*, intp) noexcept nogil
ctypedef bint (*recentre_loop)(void*, const Reading*, bint) noexcept nogil
ctypedef void (*runs_loop)(double*, intp, const void*, const Updates*) noexcept nogil
ctypedef void (*windows_loop)(double*, const void*, intp, intp, const void*, intp) noexcept nogil
ctypedef bint (*rises_loop)(const intp*, intp) noexcept nogil
ctypedef bint (*lengths_loop)(const intp*, intp, intp*) noexcept nogil
ctypedef bint (*starts_loop)(const void*, intp*, intp, intp, Sorted*) noexcept nogil
ctypedef bint (*place_loop)(void*, const void*, const Batch*, size_t, intp) noexcept nogil
ctypedef void (*quantile_loop)(void*, intp, const Quantiles*, char*) noexcept nogil

cdef struct StateLoops:
    intp fields
    uint64_t start[MOST_FIELDS]
    state_loop update
    state_loop merge
    finish_loop finish
    recentre_loop recentre

cdef struct SegmentLoops:
    StateLoops states[<int>STATES]
    void (*divide)(double*, const double*, const intp*, intp, intp) noexcept nogil
    state_loop add_rows  # in runs
    runs_loop add_runs[2]  # of float32, and of float64
    windows_loop fold_windows[2]
    void (*close_totals)(const Reading*, bint) noexcept nogil
    void (*softmax)(const Updates*, bint) noexcept nogil
    void (*softmax_runs)(const Updates*) noexcept nogil

    rises_loop rises
    lengths_loop lengths
    starts_loop find_starts[<int>KINDS]
    intp (*find_runs)(const intp*, intp, intp*) noexcept nogil
    void (*expand_runs)(const Updates*, intp*) noexcept nogil
    place_loop place[9]
    quantile_loop quantiles[9]


cdef inline SegmentLoops* segment_loops() noexcept nogil:
    return <SegmentLoops*>family_loops[<int>Family.SEGMENT]
