cdef struct Spans:
    const Span* items
    intp count
    intp longest
    double total

cpdef cnp.ndarray read_offsets(object offsets)
cdef int refuse_offset(
    cnp.ndarray offsets, intp at, intp value, intp before, intp entries) except -1
cdef cnp.ndarray choose_spans(
    Spans* spans, cnp.ndarray offsets, cnp.ndarray rows, intp entries, object no_row)
cdef cnp.ndarray group_rows(cnp.ndarray rows, intp segments)
cdef int ungroup_rows(cnp.ndarray results, cnp.ndarray order) except -1
