# What other families may use of this one.
from libc.stdint cimport int64_t, uint64_t

from cyops._core.base.cyops_pool cimport Worker
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BLOCK
from cyops._loops.base.xoroshiro cimport Stream


cdef enum:
    COARSE_BITS = 24  # up to here one word resolves every id's chance to 1e-6 or better

cdef enum Form:
    UNIFORM
    LOG_UNIFORM
    FIXED
    LEARNED  # any weights that change

# The ids are the leaves of a binary tree: node 1 is the root, and node n has children 2n, 2n + 1.
cdef struct Source:
    Form form
    intp size
    int depth
    intp support  # ids that have weight
    double total
    double* sums  # of each node, for FIXED and LEARNED
    uint64_t* columns  # the alias table, for FIXED

# A bitmap if the range is small beside the set, else a hash table of id + 1.
cdef struct IdSet:
    uint64_t* words
    intp length
    int hash_shift  # 0 for a bitmap

cdef struct Node:
    double mass
    intp children[2]  # 0 where nothing below was removed

# The source's tree less some ids. Only the paths to those are stored.
cdef struct Remainder:
    Node* nodes
    intp count
    intp capacity

# Draws for one row after another, under exclusions and perhaps without repeats.
cdef struct Selector:
    const Source* source
    bint unique
    IdSet taken
    Remainder rest
    bint all_removed  # the last row's draws are gone from the remainder too
    bint out_of_memory
    Stream key
    uint64_t streams
    intp expected  # draws still to come, to size the batches of proposals
    intp rejected  # proposals, since the excluded ids were last set
    intp next, available
    int64_t proposals[BLOCK]

cdef IdSet id_set_for(intp size, intp members) noexcept nogil
cdef void open_selector(
    Selector* selector, const Source* source, bint unique, IdSet taken, Stream key, intp expected
) noexcept nogil
cdef void close_selector(Selector* selector) noexcept nogil
cdef void begin_row(Selector* selector) noexcept nogil
cdef void select(
    Selector* selector, int64_t* out, intp count, intp excluded, Worker* worker) noexcept nogil
