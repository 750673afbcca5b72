"""bincount."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from cyops._core.base.cyops_pool cimport atomic_load, report, tuning
from cyops._core.base.ext cimport (
    INTEGER,
    REAL,
    Indices,
    Operand,
    OverflowCheck,
    allocate,
    allocate_zeros,
    array_kind,
    as_array,
    as_axis,
    as_dtype,
    as_size,
    attach_flat,
    begin_overflow_check,
    category_of,
    converted,
    dtype_of,
    exact_totals,
    extent_of,
    is_inexact,
    is_integer,
    may_wrap,
    new_indices,
    number_kind,
    read_block,
    require_convertible,
    require_memory,
    shape_of,
    widest,
)
from cyops._core.scatter.ext cimport Recipe, count_into, plain_recipe, scatter_checked, scatter_into
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Bounds, Extent, Kind, Mode, Op
from cyops._loops.scatter.direct cimport Run, direct_loop, direct_loops

import numpy as np

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64)
cdef cnp.dtype FLOAT64 = np.dtype(np.float64)

include "adding.pyx"
include "planning.pyx"
include "api.pyx"
