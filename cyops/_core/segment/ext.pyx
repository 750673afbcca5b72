"""Segment reductions and softmax."""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MIN, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove, memset

from cyops._core.base.cyops_pool cimport (
    BY_OFFSETS,
    BY_PIECES,
    BY_RECENTRING,
    BY_RUNS,
    BY_SORTING,
    FREE,
    Task,
    Worker,
    abandon,
    atomic_load,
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
    HUGE_PAGE,
    REAL,
    Decoder,
    Frame,
    Indices,
    Operand,
    OverflowCheck,
    allocate,
    array_kind,
    as_array,
    as_axis,
    as_dtype,
    as_index_array,
    as_mode,
    as_scale,
    as_size,
    attach_flat,
    begin_overflow_check,
    category_of,
    check_terms,
    check_weight_values,
    converted,
    copy_integers,
    decode,
    decode_gather,
    dtype_of,
    exact_totals,
    extent_of,
    has_wrapped,
    infinity_bits,
    is_column,
    is_complex,
    is_half,
    is_inexact,
    is_integer,
    is_packed,
    is_signed,
    is_time,
    kind_for,
    kind_of,
    largest_magnitude,
    may_wrap,
    new_indices,
    new_scratch,
    number_kind,
    offset_of,
    prepare_decoder,
    product_dtype,
    product_kind,
    read_block,
    read_offsets,
    refuse_offset,
    refuse_overflow,
    require_conversion,
    require_convertible,
    require_memory,
    require_same_units,
    shape_of,
    size_of,
    traits,
    value_as,
    widest,
)
from cyops._core.scatter.ext cimport (
    STAGED,
    Block,
    Partition,
    Patch,
    Recipe,
    Schedule,
    Sharing,
    Walk,
    attach_all,
    begin_schedule,
    count_into,
    count_targets,
    entry_cost,
    find_apply,
    grouped_planes,
    is_source_far,
    lies_ready,
    load,
    load_product,
    make_copies,
    packed_rows,
    pick_operands,
    prefetch_distance_for,
    require_stages,
    rows_of,
    rules_of,
    run_partition,
    run_schedule,
    scales_rows,
    scatter_into,
    sharing_text,
    take_row,
    unshared,
    with_split,
)
from cyops._loops.base.fetching cimport FAR_ROWS, LINE, STREAM_AHEAD, prefetch_span
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport c_assert, ceil_div, double_bits, intp, prefetch, read_once
from cyops._loops.base.table cimport (
    BLOCK,
    MAX_DIMS,
    Batch,
    Bounds,
    Extent,
    Kind,
    Mode,
    Op,
    Rows,
    apply_loop,
    counting_numbers,
    loops,
    plain_batch,
    row_at,
)
from cyops._loops.segment.table cimport (
    IN_RUNS,
    MOST_FIELDS,
    REPEATING,
    SPREAD,
    TRAILING,
    TRAILING_RUNS,
    WHOLE_ROWS,
    Quantiles,
    Reading,
    Rules,
    Sorted,
    StateKind,
    StateLoops,
    Statistic,
    Updates,
    recentre_loop,
    segment_loops,
    state_loop,
)

import numpy as np

from cyops._core.base import errors
from cyops._core.base.errors import about_item
from cyops._core.base.ext import check_labels
from cyops._core.base.shapes import (
    broadcast_shape,
    check_broadcast,
    check_cover,
    check_gathered_vector,
    check_weights,
)
from cyops._loops.base.table import load_loops

cnp.import_array()
load_loops("cyops._loops.segment")

cdef cnp.dtype INT64 = np.dtype(np.int64)
cdef cnp.dtype BYTES = np.dtype(np.uint8)
cdef cnp.dtype FLOAT64 = np.dtype(np.float64)
cdef cnp.dtype BOOL = np.dtype(bool)

include "accumulators.pyx"
include "offsets.pyx"
include "segments.pyx"
include "reductions.pyx"
include "updating.pyx"
include "binding.pyx"
include "planning.pyx"
include "by_ids.pyx"
include "by_offsets.pyx"
include "sorting.pyx"
include "reducing.pyx"
include "partials.pyx"
include "api.pyx"
