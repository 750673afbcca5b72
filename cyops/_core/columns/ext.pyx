"""Reads the columns of pandas, polars and Arrow, and lists, without losing a value."""
cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.errno cimport ENOMEM
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from cyops._core.base.cyops_pool cimport Worker, atomic_load, run, stopped, threads_for
from cyops._core.base.ext cimport (
    HUGE_PAGE,
    allocate,
    array_kind,
    as_array,
    extent_of,
    kind_of,
    new_scratch,
    require_conversion,
)
from cyops._loops.base.support cimport bit_length, ceil_div, intp, prefetch
from cyops._loops.base.table cimport BLOCK, Extent, Kind, loops

from collections import namedtuple

import numpy as np

from cyops._core.base.errors import about_item

cnp.import_array()

include "capsules.pyx"
include "chunks.pyx"
include "strings.pyx"
