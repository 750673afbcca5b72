from cyops._core.scatter.stages cimport Plan


cdef bint can_queue(const Plan* plan) noexcept
cdef int run_queued(Plan* plan, int threads, double cost) except -1
