"""factorize and value_counts."""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport Py_EQ, PyObject, PyObject_RichCompareBool
from cpython.ref cimport Py_INCREF
from libc.math cimport sqrt
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from cyops._core.base.cyops_pool cimport (
    BY_COLLIDING,
    BY_COUNTERS,
    BY_DIRECT_TABLE,
    BY_LOOKUPS,
    BY_RUNS,
    BY_SORTING,
    FREE,
    MAX_THREADS,
    Worker,
    abandon,
    atomic_store,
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
    INTEGER,
    REAL,
    Operand,
    allocate,
    array_kind,
    as_array,
    attach_flat,
    category_of,
    dtype_of,
    extent_of,
    has_wrapped,
    infinity_bits,
    is_integer,
    is_missing,
    is_packed,
    is_signed,
    is_time,
    kind_for,
    locate,
    may_wrap,
    new_indices,
    new_scratch,
    offset_of,
    read_block,
    require_same_units,
    shape_of,
)
from cyops._core.bincount.ext cimport accumulator_for, add_up, count_as_numpy
from cyops._core.columns.ext cimport (
    BAD_TEXT,
    LARGE_OFFSETS,
    NULL_TEXT,
    SMALL_OFFSETS,
    VIEWS,
    StringBuffers,
    StringChunk,
    StringChunks,
    Text,
    View,
    chunk_at,
    is_null,
    locator_t,
    text_at,
)
from cyops._loops.base.fetching cimport LINE, STREAM_AHEAD
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport (
    bit_length,
    c_assert,
    ceil_div,
    intp,
    multiply_high,
    prefetch,
    prefetch_near,
    usually,
)
from cyops._loops.base.table cimport BLOCK, Extent, Kind, Mode, Rows, loops, row_at
from cyops._loops.base.xoroshiro cimport scramble
from cyops._loops.keys.direct cimport add_directly, find_directly
from cyops._loops.keys.probing cimport (
    ABSENT,
    KEYS_AHEAD,
    MOST_NEAR_KEYS,
    Bucket,
    HashTable,
    absorb,
    add_hashes,
    bucket_for,
    find_hashes,
    hash_bytes,
    mixed,
    records_differ,
)
from cyops._loops.keys.runs cimport squeeze_runs
from cyops._loops.keys.table cimport BitField, FieldRange, key_loops
from cyops._loops.scatter.table cimport scatter_loops

import math
import os

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.shapes import check_broadcast
from cyops._core.columns import reader
from cyops._core.keys.categories import comparable, in_dtype, starts_with_zone
from cyops._core.keys.ordering import ascending

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64)
cdef cnp.dtype FLOAT64 = np.dtype(np.float64)

include "hash_table.pyx"
include "interning.pyx"
include "packing.pyx"
include "strings.pyx"
include "reading.pyx"
include "factorizing.pyx"
include "planning.pyx"
include "uniques.pyx"
include "api.pyx"
