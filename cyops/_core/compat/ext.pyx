"""NumPy's own calls, on the kernels."""
cimport numpy as cnp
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
)
from cyops._core.bincount.ext cimport count_as_numpy
from cyops._core.scatter.ext cimport OpRules, rules_for, rules_of, scatter_checked, scatter_if_short
from cyops._loops.base.table cimport Kind, Mode, Op

from contextvars import Context

import numpy as np

from cyops._core.base.errors import is_refusal

cnp.import_array()

include "api.pyx"
