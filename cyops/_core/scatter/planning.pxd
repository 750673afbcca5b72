cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.scatter.stages cimport Plan, Recipe
from cyops._loops.base.table cimport Kind, Op, apply_loop


cdef object make_plan(
    Plan* plan, const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale, cnp.ndarray sink)
cdef apply_loop find_apply(Op op, Kind cell, Kind update) except NULL
