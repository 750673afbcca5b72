"""one_hot."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t

from cyops._core.base.cyops_pool cimport (
    BY_FILLING,
    BY_MARKING,
    BY_POKING,
    BY_STREAMING,
    BY_TILES,
    FREE,
    Path,
    Task,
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
    COMPLEX,
    HUGE_PAGE,
    INTEGER,
    NOT_A_NUMBER,
    REAL,
    SOME_BAD,
    TRUTH,
    Coordinate,
    Decoder,
    Frame,
    Indices,
    Operand,
    allocate,
    allocate_zeros,
    apart_from,
    array_kind,
    as_array,
    as_axis,
    as_dtype,
    as_index_array,
    as_mode,
    as_size,
    as_writable,
    attach_flat,
    attach_strides,
    category_of,
    copy_integers,
    decode,
    fill_all,
    is_ignored_inside,
    is_packed,
    is_python_scalar,
    kind_of,
    locate,
    new_indices,
    prepare_decoder,
    python_category,
    read_block,
    require_fixed_width,
    require_same_units,
    shape_of,
    size_of,
    streams_well,
    stretches_of,
    value_as,
    would_reuse,
    write_plain_scalar,
)
from cyops._loops.base.streaming cimport STREAMED_TILE
from cyops._loops.base.support cimport ceil_div, intp
from cyops._loops.base.table cimport (
    BAD,
    BLOCK,
    MAX_DIMS,
    Bounds,
    Kind,
    Mode,
    Rows,
    counting_numbers,
    loops,
)
from cyops._loops.one_hot.table cimport label_loop, one_hot_loops

import numpy as np

cnp.import_array()

include "planning.pyx"
include "writing.pyx"
include "api.pyx"
