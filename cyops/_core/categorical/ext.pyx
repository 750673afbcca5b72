"""categorical."""
cimport cython
cimport numpy as cnp
from cpython.sequence cimport PySequence_Check
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, ceil, frexp, ldexp, nextafter, nextafterf
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from cyops._core.base.cyops_pool cimport (
    BY_ALIAS,
    BY_REJECTION,
    BY_SEARCH,
    BY_TILES,
    MAX_THREADS,
    Worker,
    cut,
    note,
    report,
    run,
    scratch_for,
    spread,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.ext cimport (
    allocate,
    array_kind,
    as_array,
    as_dtype,
    as_index_array,
    as_size,
    attach_flat,
    is_column,
    is_complex,
    is_integer,
    is_linear,
    is_signed,
    kind_of,
    new_scratch,
    number_kind,
    offset_of,
    read_block,
    shape_of,
    size_of,
)
from cyops._core.rng.ext cimport build_alias, key_of
from cyops._loops.base.elementary cimport log_double
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.support cimport (
    bit_length,
    ceil_div,
    double_of_ordinal,
    double_ordinal,
    intp,
    multiply_high,
)
from cyops._loops.base.table cimport (
    BLOCK,
    MAX_DIMS,
    Batch,
    Kind,
    Op,
    Rows,
    counting_numbers,
    loops,
    plain_batch,
)
from cyops._loops.base.xoroshiro cimport Stream, row_stream, scramble, substream, unit_interval
from cyops._loops.categorical.table cimport (
    CLASS_BLOCK,
    TILE_CELLS,
    TILE_ROWS,
    Law,
    Strata,
    Tile,
    TileFilters,
    block_sum_loop,
    categorical_loops,
)
from cyops._loops.categorical.weights cimport linear_weight, scale_below
from cyops._loops.rng.table cimport next_word, rng_loops

import sys

import numpy as np

from cyops._core.base.errors import about_item, refusal
from cyops._core.base.shapes import check_broadcast

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64)
cdef cnp.dtype FLOAT64 = np.dtype(np.float64)

include "ranking.pyx"
include "rows.pyx"
include "inputs.pyx"
include "filters.pyx"
include "distinct.pyx"
include "resampling.pyx"
include "planning.pyx"
include "tiles.pyx"
include "sampling.pyx"
include "api.pyx"
