# What other families may use of this one.
cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from cyops._core.base.cyops_pool cimport atomic_llong
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport (
    KINDS,
    MAX_DIMS,
    OPAQUE,
    Binning,
    Bounds,
    Extent,
    Kind,
    Layout,
    Mode,
    Rows,
    Span,
)

include "dtypes.pxd"
include "arguments.pxd"
include "allocating.pxd"
include "foreign.pxd"
include "walking.pxd"
include "conversions.pxd"
include "decoding.pxd"
include "overflow.pxd"
include "spans.pxd"
