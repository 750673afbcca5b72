cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp


cdef void copy_integers(const Operand* operand, intp start, intp count, intp* out) noexcept nogil
cpdef cnp.ndarray checked_offsets(cnp.ndarray offsets, intp entries)
cdef cnp.ndarray offsets_if_sorted(Indices ids, intp size)


cdef inline intp integer_at(const Operand* operand, intp position) noexcept nogil:
    cdef intp value
    copy_integers(operand, position, 1, &value)
    return value
