from cyops._core.base.cyops_pool cimport Turn
from cyops._core.categorical.draws cimport Draws
from cyops._loops.base.support cimport intp


cdef double tile_cost(const Draws* job) noexcept nogil
cdef void draw_tiles(void* context, intp task, Turn* turn) noexcept nogil
