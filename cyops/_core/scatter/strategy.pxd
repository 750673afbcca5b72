cimport numpy as cnp

from cyops._core.base.cyops_pool cimport Path, Task
from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Plan, Recipe
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport apply_loop


cdef enum:
    MAX_OWNERS = 32  # each scans every index, so more would gain nothing

# The entries are divided between tables: the target, and private copies that are merged into it.
# The work on each table is split into parts. A task is one part of one table.
cdef struct Schedule:
    Plan* plan
    double cost
    int threads
    intp size  # the bytes of a table
    intp tables
    char* copies  # without them, every share of the entries has the target
    intp copy_step
    Task clear  # if set, it starts the copy of that number
    Path split  # by planes, columns, owners or queues
    intp parts
    intp first_slots[MAX_OWNERS + 1]
    const char* identity
    apply_loop merge

cdef double entry_cost(const Plan* plan) noexcept
cdef void begin_schedule(Schedule* schedule, Plan* plan, intp size) noexcept
cdef intp count_tables(const Schedule* schedule, intp cells, bint exact) noexcept
cdef cnp.ndarray make_copies(Schedule* schedule)
cdef int run_schedule(Schedule* schedule) except -1
cdef int scatter_into(
    const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale) except -1
