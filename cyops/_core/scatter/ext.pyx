"""The seven scatters, and counting."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX, UINT32_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from cyops._core.base.cyops_pool cimport (
    BY_BATCHING,
    BY_COLUMNS,
    BY_COPIES,
    BY_COUNTERS,
    BY_CROSSING,
    BY_DIRECT_LOOP,
    BY_OWNERS,
    BY_PLANES,
    BY_QUEUES,
    BY_RUNS,
    BY_STAGES,
    BY_STREAMING,
    FREE,
    Path,
    Worker,
    abandon,
    atomic_fetch_add,
    atomic_llong,
    atomic_load,
    atomic_store,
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
    ALL_KEPT,
    SOME_BAD,
    Coordinate,
    Decoded,
    Decoder,
    Frame,
    Indices,
    Operand,
    apart_from,
    array_kind,
    as_array,
    as_axis,
    as_mode,
    as_scale,
    as_writable,
    attach,
    attach_strides,
    attach_unordered,
    can_fail,
    check_terms,
    coalesce,
    collect_entries,
    column_reader,
    count_of,
    decode,
    dtype_of,
    extent_as,
    frame_around,
    is_column,
    is_half,
    is_ignored_inside,
    is_inexact,
    is_integer,
    is_packed,
    is_python_scalar,
    is_signed,
    is_time,
    kind_for,
    kind_of,
    largest_magnitude,
    locate,
    may_overlap,
    may_wrap,
    new_indices,
    new_scratch,
    number_kind,
    offset_of,
    overlaps_itself,
    prepare_decoder,
    product_dtype,
    product_kind,
    promoted,
    read_block,
    require_conversion,
    require_convertible,
    require_finite_fit,
    require_fit,
    require_fixed_width,
    require_loop,
    require_units_of_updates,
    shape_of,
    size_of,
    streams_well,
    stretches_of,
    traits,
    unbroadcast,
    value_as,
    working_kind,
    write_plain_scalar,
)
from cyops._loops.base.fetching cimport LINE, STREAM_AHEAD, prefetch_span
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport bit_length, c_assert, ceil_div, intp, magnitude
from cyops._loops.base.table cimport (
    BLOCK,
    KINDS,
    MAX_DIMS,
    OPS,
    Batch,
    Bounds,
    Extent,
    Kind,
    Layout,
    Mode,
    Op,
    Rows,
    apply_loop,
    counting_numbers,
    loops,
    plain_batch,
    row_at,
)
from cyops._loops.scatter.direct cimport WIDEST_DIRECT, Run, direct_loop, direct_loops
from cyops._loops.scatter.table cimport (
    BYTE_PAIRS,
    COUNT_COPIES,
    Queues,
    Tail,
    flush_loop,
    scatter_loops,
)

import math

import numpy as np

from cyops._core.base.errors import is_refusal
from cyops._core.base.shapes import FULL_RANK, refuse_shape
from cyops._core.scatter.times import scatter_or_refuse

cnp.import_array()

include "ops.pyx"
include "stages.pyx"
include "layout.pyx"
include "probing.pyx"
include "queueing.pyx"
include "planning.pyx"
include "running.pyx"
include "counting.pyx"
include "batching.pyx"
include "short.pyx"
include "api.pyx"
