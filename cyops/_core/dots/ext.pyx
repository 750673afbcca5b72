"""gather_dot."""
cimport cython
cimport numpy as cnp
from libc.string cimport memset

from cyops._core.base.cyops_pool cimport (
    Worker,
    abandon,
    cut,
    report,
    run,
    scratch_for,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.ext cimport (
    ALL_KEPT,
    REAL,
    SOME_BAD,
    SOME_SKIPPED,
    Decoded,
    Decoder,
    Indices,
    allocate,
    array_kind,
    as_array,
    as_index_array,
    as_mode,
    category_of,
    coalesce,
    count_of,
    decode_axis,
    dtype_of,
    new_indices,
    offset_of,
    prepare_flat,
    promoted,
    shape_of,
    size_of,
    working_kind,
)
from cyops._loops.base.support cimport intp, magnitude
from cyops._loops.base.table cimport (
    BAD,
    BLOCK,
    MAX_DIMS,
    Kind,
    Layout,
    Mode,
    Rows,
    counting_numbers,
    loops,
)
from cyops._loops.dots.table cimport DOT_LANES, DotBatch, dot_loops

from cyops._core.base.shapes import refuse_dotted

cnp.import_array()

include "planning.pyx"
include "running.pyx"
include "api.pyx"
