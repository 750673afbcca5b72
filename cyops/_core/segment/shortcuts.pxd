cimport numpy as cnp


cdef cnp.ndarray reduce_by_shortcut(
    object values, object ids, object size, str op, object offsets, int axis, object dtype)
cdef cnp.ndarray take_rows(cnp.ndarray values, cnp.ndarray places, int axis)
