"""What every family stands on: arguments, dtypes, indices, walking and the thread pool."""
cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport Py_TYPE, PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Check
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT16_MAX, INT64_MAX, INT64_MIN, UINT64_MAX, int64_t, uint64_t
from libc.string cimport memcpy, memmove, memset, strcpy

from cyops._core.base.cyops_pool cimport (
    BY_STREAMING,
    FREE,
    MAX_THREADS,
    Worker,
    abandon,
    atomic_store,
    cut,
    note,
    run,
    scratch_for,
    stopped,
    threads_for,
    tuning,
)
from cyops._loops.base.fetching cimport LINE
from cyops._loops.base.streaming cimport STREAMED_BYTES, STREAMED_TILE
from cyops._loops.base.support cimport as_double, bit_length, c_assert, ceil_div, intp, magnitude
from cyops._loops.base.table cimport (
    BAD,
    BLOCK,
    KINDS,
    MAX_DIMS,
    OPAQUE,
    SKIPPED,
    U64,
    Bounds,
    Extent,
    Kind,
    Layout,
    Mode,
    Pairs,
    Rows,
    Span,
    are_evenly_spaced,
    counting_numbers,
    loops,
    row_at,
)

import functools
import operator
import os
import sys

import numpy as np

from cyops._core.base.errors import about_item, refusal
from cyops._core.base.shapes import check_gather

cnp.import_array()

cdef type ndarray = np.ndarray
cdef type numpy_scalar = np.generic
cdef cnp.dtype BYTES = np.dtype(np.uint8)

include "dtypes.pyx"
include "arguments.pyx"
include "caching.pyx"
include "allocating.pyx"
include "foreign.pyx"
include "walking.pyx"
include "conversions.pyx"
include "decoding.pyx"
include "overflow.pyx"
include "spans.pyx"
