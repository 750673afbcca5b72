"""The candidate samplers."""
cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc, PyMem_RawRealloc
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, frexp, ldexp
from libc.stdint cimport INT32_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from cyops._core.base.cyops_pool cimport (
    BY_LISTING,
    FREE,
    MAX_THREADS,
    Worker,
    abandon,
    cut,
    note,
    report,
    run,
    scratch_for,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.ext cimport (
    HUGE_PAGE,
    SOME_BAD,
    Decoder,
    Indices,
    Operand,
    Spans,
    allocate,
    array_kind,
    as_index_array,
    as_size,
    attach_flat,
    check_weight_values,
    choose_spans,
    copy_integers,
    decode,
    group_rows,
    is_packed,
    new_indices,
    new_scratch,
    prepare_flat,
    read_block,
    read_offsets,
    require_memory,
    shape_of,
    unbroadcast,
    ungroup_rows,
)
from cyops._core.bincount.ext cimport add_up
from cyops._core.categorical.ext cimport (
    Item,
    Mask,
    Row,
    draw_distinct,
    items_per_thread,
    open_row,
    read_doubles,
)
from cyops._core.rng.ext cimport build_alias, key_of
from cyops._core.scatter.ext cimport Recipe, plain_recipe, scatter_into
from cyops._loops.base.elementary cimport log1p_positive
from cyops._loops.base.fetching cimport prefetch_span
from cyops._loops.base.lanes cimport lane_total
from cyops._loops.base.support cimport (
    bit_length,
    ceil_div,
    intp,
    multiply_high,
    prefetch,
    prefetch_near,
)
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Bounds, Kind, Mode, Op, Rows, Span, loops
from cyops._loops.base.xoroshiro cimport Stream, below, substream, unit_interval
from cyops._loops.candidates.table cimport MET_WINDOW, candidate_loops
from cyops._loops.categorical.table cimport CLASS_BLOCK
from cyops._loops.rng.table cimport next_word, rng_loops

import math

import numpy as np

from cyops._core.base.shapes import check_broadcast

cnp.import_array()

cdef cnp.dtype FLOAT64 = np.dtype(np.float64)
cdef cnp.dtype INT64 = np.dtype(np.int64)
cdef cnp.dtype INT32 = np.dtype(np.int32)
cdef cnp.dtype FLOAT32 = np.dtype(np.float32)

include "distributions.pyx"
include "planning.pyx"
include "selection.pyx"
include "drawing.pyx"
include "changes.pyx"
include "hits.pyx"
include "api.pyx"
