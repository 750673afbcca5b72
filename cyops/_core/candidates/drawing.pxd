cimport numpy as cnp
from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport MAX_THREADS
from cyops._core.base.spans cimport Spans
from cyops._core.base.walking cimport Operand
from cyops._core.candidates.distributions cimport Source
from cyops._core.candidates.selection cimport IdSet
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream


cdef struct Drawing:
    const Source* source
    Stream key
    int64_t* out
    intp rows, count
    bint unique
    Operand exclude
    intp excluded  # ids given for each row, or for the one that has most
    Spans spans  # each row's ids, if it has `items`
    bint grouped  # rows with the same ids come together, and share one set of them
    intp pieces, pieces_per_task, tasks
    IdSet sets
    intp short_rows[MAX_THREADS]  # each thread's first row with too few ids left, and how many
    intp short_counts[MAX_THREADS]
    bint out_of_memory[MAX_THREADS]

cdef cnp.ndarray make_sets(Drawing* job, int threads, intp lookups)
cdef int fill_draws(Drawing* job, tuple shape, order) except -1
