cimport numpy as cnp

from cyops._core.base.decoding cimport Indices
from cyops._core.base.walking cimport Operand, copy_integers
from cyops._loops.base.support cimport intp


cpdef cnp.ndarray checked_offsets(cnp.ndarray offsets, intp entries)
cdef cnp.ndarray lengths_of(cnp.ndarray offsets, intp entries)
cdef cnp.ndarray offsets_if_sorted(Indices ids, intp size, double cells_of_an_entry)


cdef inline intp integer_at(const Operand* operand, intp position) noexcept nogil:
    cdef intp value
    copy_integers(operand, 0, position, 1, &value)
    return value
