"""segment_sample."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT16_MAX, INT64_MAX, int64_t, uint64_t

from cyops._core.base.cyops_pool cimport (
    BY_TILES,
    MAX_THREADS,
    Worker,
    cut,
    note,
    report,
    run,
    scratch_for,
    stopped,
    threads_for,
    tuning,
)
from cyops._core.base.ext cimport (
    Operand,
    Spans,
    allocate,
    as_index_array,
    as_size,
    attach_flat,
    choose_spans,
    dtype_of,
    group_rows,
    is_packed,
    new_scratch,
    read_block,
    read_offsets,
    shape_of,
    size_of,
    ungroup_rows,
)
from cyops._core.candidates.ext cimport (
    COARSE_BITS,
    UNIFORM,
    IdSet,
    Selector,
    Source,
    begin_row,
    close_selector,
    id_set_for,
    open_selector,
    select,
)
from cyops._core.categorical.ext cimport (
    BAD_VALUE,
    FEW_DRAWS,
    Draws,
    Fault,
    as_doubles,
    as_weights,
    begin_draws,
    draw_lone_row,
    item_at,
    reading_kind,
    workspace_for_any,
)
from cyops._core.rng.ext cimport key_of
from cyops._loops.base.support cimport bit_length, ceil_div, intp, multiply_high
from cyops._loops.base.table cimport BLOCK, MAX_DIMS, Kind, Span, loops
from cyops._loops.base.xoroshiro cimport Stream, below, substream, unit_interval
from cyops._loops.categorical.table cimport (
    CLASS_BLOCK,
    FOLDED_LANES,
    MOST_RANKED,
    TILE_ROWS,
    Law,
    Tile,
    categorical_loops,
    fold_loop,
)
from cyops._loops.categorical.weights cimport linear_weight
from cyops._loops.rng.table cimport next_word, rng_loops

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.candidates.ext import Sampler, draw

cnp.import_array()

include "planning.pyx"
include "uniform.pyx"
include "weighted.pyx"
include "api.pyx"
