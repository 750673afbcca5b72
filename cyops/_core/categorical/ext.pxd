# What other families may use of this one.
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport MAX_THREADS, Worker
from cyops._core.base.ext cimport Operand
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind
from cyops._loops.base.xoroshiro cimport Stream
from cyops._loops.categorical.table cimport Law

include "ranking.pxd"
include "rows.pxd"
include "draws.pxd"
include "inputs.pxd"
include "distinct.pxd"
include "sampling.pxd"
