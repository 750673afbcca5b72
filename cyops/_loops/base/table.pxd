# What the core and the loops share: the loops' arguments, and the table that holds the loops.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream, step


cdef enum:
    BLOCK = 1024  # entries decoded at a time; their offsets stay in L1
    CLASS_BLOCK = 512  # classes that share one partial sum
    TILE_ROWS = 64  # the vectors run across these
    TILE_CELLS = 4096  # a float32 tile then takes half of a small L1
    MOST_RANKED = 128  # keys, whose every pair is compared
    FOLDED_LANES = 32  # that a segment's weights are summed in, to be the classes of a tile
    MET_WINDOW = 32  # excluded ids that are scanned together
    MAX_DIMS = 65  # NumPy's limit, and one for the bytes of a string
    COUNT_COPIES = 8  # of a small table, so that a repeat seldom waits for its last store
    BYTE_PAIRS = 1 << 16
    WIDEST_DIRECT = 4  # cells in a row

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

# How measurements become slots. They are compared as ranks: integers that sort as they do.
cdef struct Binning:
    Kind kind  # what they are read as: F64, I64 or U64
    int64_t low, high  # the ranks that are inside, both included
    const int64_t* starts  # each bin's least rank
    intp last  # the last bin that a value can be in
    # If bins have about one width, a value's place rounds to its bin, unless it is near an edge.
    double origin, scale
    int fraction_bits  # of a place in fixed point
    intp margin  # how near, in those units; 0 if places are not rounded
    # Any other value is looked for in `steps` steps, from the first bin of its zone.
    const intp* first_bins  # NULL where its place is within a bin of the truth, and serves instead
    intp last_zone
    int steps
    bint by_value  # zones are cut evenly from the values, and not from the ranks
    double zone_origin, zone_scale
    int64_t zone_low, zone_high
    int zone_shift

# How a key becomes a few bits of a word. A missing key is 0 there, and the others count from 1.
cdef struct BitField:
    uint64_t origin
    uint64_t inverse  # of the odd part of the step between keys, modulo 2**64
    int rotation  # the twos in that step
    uint64_t below  # steps from the origin to just below the least key
    uint64_t missing  # the bits that a missing key is read as
    bint nullable
    int bits  # 64 for a key that is left as it is
    int shift  # to its place in the word

cdef struct FieldRange:
    uint64_t least, most  # in steps from the origin
    bint has_missing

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
    intp lead  # bytes from a source row to a later one that is worth prefetching, or 0
    const char* upcoming  # the next block's indices, which are prefetched a step for each row
    intp upcoming_step

# Flat updates or short rows, whose indices are read straight from the caller's array.
cdef struct Run:
    char* target
    intp target_step
    uint64_t size
    const char* indices
    intp index_step
    const char* source
    intp source_step
    intp count
    bint far  # the target's cells are worth prefetching

# The same, with a second index for each entry. Both arrays of indices are packed.
cdef struct GridRun:
    Run first
    intp column_step
    uint64_t column_count
    const char* columns

# A queue is a chain of chunks of records. A full chunk has the next one's address at its `end`.
cdef struct Tail:
    char* next
    char* end

cdef struct Queues:
    Tail* tails
    int shift  # takes a slot to its queue
    char* unused  # the first chunk that no queue has
    intp chunk_step
    intp chunk_records
    intp record_size
    intp row_offset  # in a record, after the slot
    intp row_size

# How the values of a row become weights. Those below the floor weigh nothing.
cdef struct Law:
    bint logits
    double temperature
    double floor

# Many short rows, transposed so that the vectors run across the rows.
cdef struct Tile:
    intp rows
    intp classes
    void* columns  # the values
    double* sums  # the running sums of their weights
    double* tops
    const double* temperatures  # one for each row, or NULL for the law's


# A setting for each row of a tile, or NULL for no filter.
cdef struct TileFilters:
    const double* top_k
    const double* top_p
    const double* min_p


# The entries of one segment.
cdef struct Span:
    intp start, end

# Draw i lies at i + u, with one uniform for all, or else each from a stream of its own.
cdef struct Strata:
    bint shared
    double uniform
    Stream key

ctypedef void (*apply_loop)(void*, void*, const Batch*) noexcept nogil
ctypedef intp (*direct_loop)(void*, void*, void*, const Run*) noexcept nogil
ctypedef void (*convert_loop)(void*, const void*, intp) noexcept nogil
ctypedef void (*collect_loop)(void*, const Rows*, intp, intp, intp) noexcept nogil
ctypedef void (*extent_loop)(const void*, intp, const Bounds*, Extent*) noexcept nogil
ctypedef void (*count_loop)(const void*, intp, uint32_t*, uint64_t, intp, uint8_t*) noexcept nogil
ctypedef intp (*carry_loop)(const void*, intp, uint8_t*, uint64_t, uint32_t*) noexcept nogil
ctypedef void (*flush_loop)(int64_t*, void*, intp, intp) noexcept nogil
ctypedef double (*survey_loop)(const void*, intp, const Law*, double*) noexcept nogil
ctypedef void (*weigh_loop)(const void*, intp, const Law*, double, double*) noexcept nogil
ctypedef intp (*sift_loop)(const void*, intp, double, double, double*) noexcept nogil
ctypedef intp (*find_loop)(const void*, intp, bint, double*) noexcept nogil
ctypedef bint (*tile_loop)(const void*, const Law*, const Tile*) noexcept nogil
ctypedef void (*filter_loop)(void*, const Law*, const Tile*, const TileFilters*) noexcept nogil
ctypedef void (*top_loop)(void*, const Tile*, int64_t*) noexcept nogil
ctypedef bint (*saturate_loop)(uint8_t*, const void*, intp, uint8_t) noexcept nogil
ctypedef void (*fold_loop)(const void*, intp, const Span*, intp, intp, void*) noexcept nogil
ctypedef void (*mask_loop)(void*, const void*, intp, const void*, double) noexcept nogil
ctypedef intp (*contend_loop)(
    const void*, const uint64_t*, intp, const Law*, double, intp*
) noexcept nogil
ctypedef void (*mark_loop)(
    void*, const uint8_t*, intp, uint8_t, const char*, const char*) noexcept nogil
ctypedef bint (*label_loop)(void*, const void*, intp, uint64_t, const char*) noexcept nogil

# Arrays are indexed by Op and Kind, or by item size. A missing combination is NULL.
cdef struct Loops:
    apply_loop apply[<int>OPS][<int>KINDS][<int>KINDS]
    direct_loop direct[<int>OPS][<int>KINDS][<int>KINDS][2]  # int32, int64
    direct_loop direct_grid[<int>OPS][<int>KINDS][<int>KINDS][2]  # these take a GridRun
    direct_loop direct_sums[<int>WIDEST_DIRECT + 1][<int>KINDS][<int>KINDS][2]  # by row width
    convert_loop convert[<int>KINDS][<int>KINDS]
    collect_loop collect[17]
    void (*fetch_first)(const Rows*, intp) noexcept nogil
    void (*enqueue)(Queues*, const Batch*) noexcept nogil
    saturate_loop saturate[9]
    mark_loop mark[17]
    label_loop poke_labels[17][2]  # int32, int64
    label_loop mark_rows[17][2]
    void (*fill)(char*, const char*, intp, intp) noexcept nogil
    void (*poke)(const Rows*, const intp*, intp, intp, const char*, intp) noexcept nogil

    void (*offsets)(const Layout*, intp, intp, intp*) noexcept nogil
    extent_loop extent[<int>KINDS]
    uint64_t (*union_of)(const uint64_t*, intp, uint64_t) noexcept nogil
    intp (*screen)(intp*, intp, const Bounds*) noexcept nogil
    void (*join)(intp*, const intp*, intp, intp, intp) noexcept nogil
    bint (*join_pairs)(intp*, const Pairs*, intp) noexcept nogil
    bint (*any_bad)(const intp*, intp) noexcept nogil
    intp (*compact)(intp*, intp*, intp, size_t, size_t) noexcept nogil

    intp (*bin)(const Binning*, const void*, intp, intp*) noexcept nogil
    bint (*rank_edges)(const void*, intp, Kind, bint, int64_t*) noexcept nogil
    bint (*even_edges)(double*, intp, double, double, double) noexcept nogil
    void (*span)(const void*, intp, Kind, int64_t*) noexcept nogil
    void (*canonical_floats)(uint64_t*, intp, uint64_t, uint64_t) noexcept nogil
    void (*measure_field)(const uint64_t*, intp, const BitField*, FieldRange*) noexcept nogil
    void (*pack_field)(uint64_t*, const uint64_t*, intp, const BitField*) noexcept nogil
    void (*scramble)(uint64_t*, const uint64_t*, intp, uint64_t) noexcept nogil

    count_loop count[9]
    carry_loop count_in_bytes[9]
    flush_loop flush[5]

    void (*divide)(double*, intp, double) noexcept nogil
    void (*log)(double*, intp) noexcept nogil
    void (*words)(Stream, uint64_t*, intp) noexcept nogil
    survey_loop survey[<int>KINDS]
    survey_loop survey_roughly[<int>KINDS]
    find_loop find_top[<int>KINDS]
    weigh_loop weigh[<int>KINDS]
    sift_loop sift[<int>KINDS]
    tile_loop cumulate_tile[<int>KINDS]
    filter_loop filter_tile[<int>KINDS]
    top_loop find_tops[<int>KINDS]
    contend_loop contend[<int>KINDS]
    fold_loop fold[<int>KINDS]
    intp (*rank_sums)(const double*, const double*, intp, intp*) noexcept nogil
    mask_loop mask[<int>KINDS][2]  # by bytes, by bits
    void (*count_strata)(const Strata*, const double*, intp, double, double, intp*) noexcept nogil
    bint (*may_meet)(const int64_t*, intp, const int64_t*, intp) noexcept nogil
    void (*search_tile)(
        const Tile*, Stream, const Stream*, intp, intp, intp, int64_t*) noexcept nogil
    intp (*pick)(const double*, intp, double) noexcept nogil
    void (*gumbels)(const uint64_t*, double*, intp) noexcept nogil
    void (*alias_draws)(const uint64_t*, int, const uint64_t*, int64_t*, intp) noexcept nogil
    void (*tree_draws)(const double*, int, const uint64_t*, int64_t*, intp) noexcept nogil
    void (*log_uniform_draws)(double, int64_t, const uint64_t*, int64_t*, intp) noexcept nogil
    void (*log_uniform_weights)(const int64_t*, double*, intp) noexcept nogil
    double (*arrival_time)(const uint64_t*, double, const double*, intp) noexcept nogil
    void (*arrival_chances)(const double*, double, float*, intp) noexcept nogil

    # Tests pin every random word, to reach the extreme uniforms.
    bint pinned
    uint64_t pinned_word

cdef Loops loops
cdef intp* counting_numbers  # 0 .. BLOCK - 1: the picks of rows that follow one another


cdef inline char* row_at(Rows rows, intp i) noexcept nogil:
    return rows.data + rows.picks[i] * rows.step


cdef inline bint are_evenly_spaced(Rows rows) noexcept nogil:
    return <size_t>rows.picks - <size_t>counting_numbers < BLOCK * sizeof(intp)


cdef inline Batch plain_batch(Rows target, Rows source, intp count, intp width) noexcept nogil:
    """Without factors, and with no stream to prefetch."""
    return Batch(target, source, source, count, width, 0, source.data, 0)


cdef inline uint64_t next_word(Stream* stream) noexcept nogil:
    return loops.pinned_word if loops.pinned else step(&stream.s0, &stream.s1)
