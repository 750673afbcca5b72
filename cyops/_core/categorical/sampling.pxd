cdef intp workspace_for_any(Draws* job) noexcept
cdef Fault draw_lone_row(Draws* job, char* workspace, Worker* worker) noexcept nogil
