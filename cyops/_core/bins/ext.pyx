"""bucketize and histogram."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, floor, isfinite, ldexp, nextafter
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t
from libc.string cimport memset

from cyops._core.base.cyops_pool cimport (
    BY_ORDINAL_ZONES,
    BY_PATTERNS,
    BY_VALUE_ZONES,
    BY_WIDTH,
    FREE,
    Worker,
    cut,
    note,
    report,
    run,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.ext cimport (
    REAL,
    Indices,
    Operand,
    allocate,
    allocate_zeros,
    array_kind,
    as_array,
    as_axis,
    as_size,
    attach_flat,
    category_of,
    column_reader,
    dtype_of,
    extent_of,
    finite_ordinals,
    is_column,
    is_inexact,
    is_time,
    kind_for,
    new_indices,
    new_scratch,
    read_block,
    require_memory,
    require_same_units,
    shape_of,
)
from cyops._core.bincount.ext cimport accumulator_for, add_up, add_up_exactly
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Binning, Extent, Kind, Mode, loops
from cyops._loops.bins.places cimport (
    INFINITE_ORDINAL,
    ordinal_of,
    place_of,
    real_of_ordinal,
    value_of_ordinal,
    zone_of_ordinal,
    zone_of_value,
)
from cyops._loops.bins.table cimport bin_loops

import math

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.ticks import nearest_ticks
from cyops._core.bins.mixed import nearest_numbers

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64)

include "planning.pyx"
include "edges.pyx"
include "coordinates.pyx"
include "api.pyx"
