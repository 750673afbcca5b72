cdef object attach_all(
    Walk* walk, cnp.ndarray target, int axis, Indices indices, cnp.ndarray source,
    str source_name, cnp.ndarray scale, cnp.ndarray sink)
cdef void take_row(Walk* walk, int first_axis) noexcept
cdef int require_stages(const Walk* walk, Kind product, Kind loaded) except -1
cdef apply_loop find_apply(Op op, Kind cell, Kind update) except NULL
