# What every family shares with the loops: their arguments, and the table of the common ones.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport step


cdef enum:
    BLOCK = 1024  # entries decoded at a time; their offsets stay in L1
    MAX_DIMS = 65  # NumPy's limit, and one for the bytes of a string

# Each has its record in _core/base/dtypes.pyx.
cdef enum Kind:
    BOOL
    I8
    I16
    I32
    I64
    U8
    U16
    U32
    U64
    F16
    BF16
    F32
    F64
    C64
    C128
    TIME  # ticks, of which the least is NaT; only what computes with times reads them as this
    OPAQUE  # any other fixed width; it can only be moved
    KINDS

# Each has its record in _core/scatter/ops.pyx.
cdef enum Op:
    ADD
    SUB
    MUL
    DIV
    MIN
    MAX
    ASSIGN
    ADD_SCALED
    SUB_SCALED
    NO_OP
    OPS

cdef enum Mode:
    RAISE
    DROP
    CLIP
    WRAP
    DROP_ABOVE  # bincount: negative is bad, too large is dropped
    FROM_END  # NumPy: negative counts from the end, once

# A decoded slot is a small non-negative number, or carries these marks. A skip outranks a bad.
cdef extern from *:
    const intp SKIPPED "INT64_MIN"
    const intp BAD "(INT64_C(1) << 62)"

cdef struct Layout:
    int ndim
    intp shape[MAX_DIMS]
    intp strides[MAX_DIMS]

cdef struct Bounds:
    intp size
    Mode mode
    bint ignoring
    int64_t ignore
    bint unsigned  # uint64, whose large values look negative once they are widened

cdef struct Extent:
    int64_t low  # at most 0
    uint64_t high
    bint found  # some value was neither negative nor ignored

# How measurements become slots. They are compared as ordinals: integers that sort as they do.
cdef struct Binning:
    Kind kind  # what they are read as: F64, I64 or U64
    int64_t low, high  # the ordinals that are inside, both included
    const int64_t* starts  # each bin's least ordinal
    intp last  # the last bin that a value can be in
    # If bins have about one width, a value's place rounds to its bin, unless it is near an edge.
    double origin, scale
    int fraction_bits  # of a place in fixed point
    intp margin  # how near, in those units; 0 if places are not rounded
    # Any other value is looked for in `steps` steps, from the first bin of its zone.
    const intp* first_bins  # NULL where its place is within a bin of the truth, and serves instead
    intp last_zone
    int steps
    bint by_value  # zones are cut evenly from the values, and not from the ordinals
    double zone_origin, zone_scale
    int64_t zone_low, zone_high
    int zone_shift

cdef struct Pairs:
    const int64_t* indices[2]
    uint64_t sizes[2]
    intp factors[2]
    intp bias

# Row i starts at data + picks[i] * step.
cdef struct Rows:
    char* data
    const intp* picks
    intp step
    intp reach  # how many picks may be read for prefetching; 0 for rows in the cache

cdef struct Batch:
    Rows target
    Rows source
    Rows factors
    intp count
    intp width
    intp prefetch_distance  # bytes from a source row to a later one that is worth prefetching, or 0
    const char* upcoming  # the next block's indices, which are prefetched a step for each row
    intp upcoming_step

# The entries of one segment.
cdef struct Span:
    intp start, end

ctypedef void (*apply_loop)(void*, void*, const Batch*) noexcept nogil
ctypedef void (*convert_loop)(void*, const void*, intp) noexcept nogil
ctypedef void (*collect_loop)(void*, const Rows*, intp, intp, intp) noexcept nogil
ctypedef void (*extent_loop)(const void*, intp, const Bounds*, Extent*) noexcept nogil

# Arrays are indexed by Op and Kind, or by item size. A missing combination is NULL.
cdef struct Loops:
    apply_loop apply[<int>OPS][<int>KINDS][<int>KINDS]
    convert_loop convert[<int>KINDS][<int>KINDS]
    collect_loop collect[17]
    void (*fetch_first)(const Rows*, intp) noexcept nogil
    void (*fill)(char*, const char*, intp, intp) noexcept nogil
    void (*stream)(char*, const char*, intp) noexcept nogil
    apply_loop stream_rows[9]

    void (*offsets)(const Layout*, intp, intp, intp*) noexcept nogil
    extent_loop extent[<int>KINDS]
    uint64_t (*union_of)(const uint64_t*, intp, uint64_t) noexcept nogil
    intp (*screen)(intp*, intp, const Bounds*) noexcept nogil
    void (*join)(intp*, const intp*, intp, intp, intp) noexcept nogil
    bint (*join_pairs)(intp*, const Pairs*, intp) noexcept nogil
    bint (*any_bad)(const intp*, intp) noexcept nogil
    intp (*compact)(intp*, intp*, intp, size_t, size_t) noexcept nogil

    intp (*bin)(const Binning*, const void*, intp, intp*) noexcept nogil
    void (*span)(const void*, intp, Kind, int64_t*) noexcept nogil

    void (*log)(double*, intp) noexcept nogil

    # Tests pin every random word, to reach the extreme uniforms.
    bint pinned
    uint64_t pinned_word

# Each has a table of its own in its folder, so that a new loop rebuilds only that family.
cdef enum Family:
    BINS
    CANDIDATES
    CATEGORICAL
    DOTS
    KEYS
    ONE_HOT
    RNG
    SCATTER
    SEGMENT
    FAMILIES

cdef Loops loops
cdef void* family_loops[<int>FAMILIES]
cdef intp* counting_numbers  # 0 .. BLOCK - 1: the picks of rows that follow one another


cdef inline char* row_at(Rows rows, intp i) noexcept nogil:
    return rows.data + rows.picks[i] * rows.step


cdef inline bint are_evenly_spaced(Rows rows) noexcept nogil:
    return <size_t>rows.picks - <size_t>counting_numbers < BLOCK * sizeof(intp)


cdef inline Batch plain_batch(Rows target, Rows source, intp count, intp width) noexcept nogil:
    """Without factors, and with no stream to prefetch."""
    return Batch(target, source, source, count, width, 0, source.data, 0)
