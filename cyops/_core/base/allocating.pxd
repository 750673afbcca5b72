cdef enum:
    HUGE_PAGE = 2 << 20  # bytes; NumPy asks for such pages for a large array

cdef int require_memory(double size, str cause, object value) except -1
cdef cnp.ndarray allocate(
    int ndim, const intp* shape, cnp.dtype dtype, bint zeroed, str cause, object value)
cdef cnp.ndarray new_scratch(intp size, bint zeroed)
cdef cnp.ndarray allocate_zeros(
    int ndim, const intp* shape, cnp.dtype dtype, double writes, str cause, object value)
cdef bint would_reuse(double size, double writes) noexcept
cdef bint streams_well(double size) noexcept
cdef int fill_all(char* out, const char* value, intp size, intp count, bint streams) except -1
