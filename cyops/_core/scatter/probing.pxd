from cyops._core.base.decoding cimport Decoder
from cyops._loops.base.support cimport intp


cdef bint cut_evenly(const Decoder* decoder, intp* first_slots, intp parts) except -1
cdef double cold_share(const Decoder* decoder) except -1
