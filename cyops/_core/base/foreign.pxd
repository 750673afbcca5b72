cpdef bint is_column(object value) except -1
cpdef bint is_missing(object key) except -1
cdef object column_reader()
cdef int require_units_of_updates(
    object target, object updates, object scale, bint factors) except -1
cpdef int require_same_units(object first, str first_name, object second, str name) except -1
