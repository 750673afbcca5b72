# What other families may use of this one.
cimport cython
cimport numpy as cnp

from cyops._core.base.cyops_pool cimport Path, Task, Worker
from cyops._core.base.ext cimport Decoder, Indices, Operand, OverflowCheck, offset_of
from cyops._loops.base.fetching cimport FAR_ROWS
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK, Kind, Op, Rows, apply_loop, counting_numbers
from cyops._loops.scatter.direct cimport direct_loop
from cyops._loops.scatter.table cimport Queues

include "ops.pxd"
include "stages.pxd"
include "layout.pxd"
include "planning.pxd"
include "running.pxd"

cdef int count_into(cnp.ndarray totals, int axis, Indices indices) except -1
cdef bint scatter_if_short(Op op, object target, object indices, object updates) except -1
cdef int scatter_checked(
    Op op, cnp.ndarray target, int axis, Indices indices, cnp.ndarray updates, cnp.ndarray scale
) except -1
