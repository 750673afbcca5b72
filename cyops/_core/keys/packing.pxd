from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport BitField


cdef BitField field_for_codes(intp count, bint nullable) noexcept
cdef int guess_field(BitField* field, const Operand* items, intp count) noexcept
cdef int measure_field(BitField* field, const Operand* items, intp count) except -1
