cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Plan, Recipe
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind, Op, apply_loop


cdef object attach_all(
    Plan* plan, cnp.ndarray target, int axis, Indices indices, cnp.ndarray source,
    str source_name, cnp.ndarray scale, cnp.ndarray sink)
cdef void take_row(Plan* plan, int first_axis) noexcept
cdef void group_planes(Plan* plan) noexcept
cdef void find_far_source(Plan* plan) noexcept
cdef bint lies_ready(const Plan* plan, Kind loaded) noexcept
cdef bint scales_rows(const Plan* plan, Op scaled, Kind cell) noexcept
cdef intp source_lead(const Plan* plan) noexcept
cdef int require_stages(const Plan* plan, Kind product, Kind loaded) except -1
cdef object make_plan(
    Plan* plan, const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale)
cdef apply_loop find_apply(Op op, Kind cell, Kind update) except NULL
