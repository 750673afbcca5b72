from cyops._core.base.cyops_pool cimport Turn
from cyops._core.categorical.draws cimport Draws, Fault
from cyops._loops.base.support cimport intp


cdef Fault draw_rows(Draws* job) except *
cdef intp workspace_for_any(Draws* job) noexcept
cdef Fault draw_lone_row(Draws* job, char* workspace, Turn* turn) noexcept nogil
