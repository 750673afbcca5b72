"""What `cyops.torch` needs of C: arrays over a tensor's memory, and a dtype for bfloat16."""
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy

from cyops._core.base.ext cimport array_kind, size_of
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Kind, loops

import numpy as np

cnp.import_array()

include "bfloat16.pyx"
include "views.pyx"
