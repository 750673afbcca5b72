# What other families may use of this one.
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from cyops._core.base.cyops_pool cimport atomic_llong
from cyops._loops.base.support cimport intp

include "chunks.pxd"
include "strings.pxd"
