@cython.final
cdef class OpRules:
    cdef Op code
    cdef str name
    cdef object ufunc
    cdef object identity
    cdef dict identities  # by kind
    cdef Op merge, scaled
    cdef bint picks, linear
    cdef bytes letters
    cdef str needs

    cdef const char* identity_bits(self, Kind kind) except NULL
    cdef bint takes(self, Kind kind) noexcept


cdef OpRules rules_of(Op op)
cdef OpRules rules_for(object ufunc)
