"""NumPy's own calls, on the kernels."""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyCFunction, PyObject, PyObject_Call
from cpython.ref cimport Py_INCREF
from libc.stdint cimport INT64_MAX, uint64_t

from cyops._core.base.ext cimport (
    INTEGER,
    REAL,
    Indices,
    array_kind,
    as_array,
    as_writable,
    category_of,
    extent_of,
    is_complex,
    is_inexact,
    is_integer,
    is_signed,
    may_overlap,
    overlaps_itself,
    shape_of,
)
from cyops._core.bincount.ext cimport count_as_numpy
from cyops._core.scatter.ext cimport OpRules, rules_for, rules_of, scatter_checked, scatter_if_short
from cyops._loops.base.support cimport intp, prefetch
from cyops._loops.base.table cimport Kind, Mode, Op

import math
import sys
from contextvars import Context
from inspect import unwrap
from types import BuiltinFunctionType

import numpy as np

from cyops._core.base.errors import is_refusal

cnp.import_array()

include "arguments.pyx"
include "routing.pyx"
include "builtins.pyx"
include "at.pyx"
include "counting.pyx"
