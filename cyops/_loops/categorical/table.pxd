# The loops over rows of logits: their arguments, and their table.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, Family, Span, family_loops
from cyops._loops.base.xoroshiro cimport Stream


cdef enum:
    CLASS_BLOCK = 512  # classes that share one partial sum
    TILE_ROWS = 64  # the vectors run across these
    TILE_CELLS = 4096  # a float32 tile then takes half of a small L1
    MOST_RANKED = 128  # keys, whose every pair is compared
    FOLDED_LANES = 32  # that a segment's weights are summed in, to be the classes of a tile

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

# Draw i lies at i + u, with one uniform for all, or else each from a stream of its own.
cdef struct Strata:
    bint shared
    double uniform
    Stream key

ctypedef double (*block_sum_loop)(const void*, intp, const Law*, double*) noexcept nogil
ctypedef void (*weigh_loop)(const void*, intp, const Law*, double, double*) noexcept nogil
ctypedef intp (*sift_loop)(const void*, intp, double, double, double*) noexcept nogil
ctypedef intp (*find_loop)(const void*, intp, bint, double*) noexcept nogil
ctypedef bint (*tile_loop)(const void*, const Law*, const Tile*) noexcept nogil
ctypedef void (*filter_loop)(void*, const Law*, const Tile*, const TileFilters*) noexcept nogil
ctypedef void (*top_loop)(void*, const Tile*, int64_t*) noexcept nogil
ctypedef void (*fold_loop)(const void*, intp, const Span*, intp, intp, void*) noexcept nogil
ctypedef void (*mask_loop)(void*, const void*, intp, const void*, double) noexcept nogil
ctypedef intp (*contend_loop)(
    const void*, const uint64_t*, intp, const Law*, double, intp*
) noexcept nogil

cdef struct CategoricalLoops:
    block_sum_loop sum_block[<int>KINDS]
    block_sum_loop bound_block[<int>KINDS]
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
    void (*search_tile)(
        const Tile*, Stream, const Stream*, intp, intp, intp, int64_t*) noexcept nogil
    void (*count_strata)(const Strata*, const double*, intp, double, double, intp*) noexcept nogil
    intp (*pick)(const double*, intp, double) noexcept nogil


cdef inline CategoricalLoops* categorical_loops() noexcept nogil:
    return <CategoricalLoops*>family_loops[<int>Family.CATEGORICAL]
