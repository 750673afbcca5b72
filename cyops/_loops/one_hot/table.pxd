# The loops of one_hot: their arguments, and their table.
from libc.stdint cimport uint8_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, Rows, family_loops


ctypedef bint (*saturate_loop)(uint8_t*, const void*, intp, uint8_t) noexcept nogil
ctypedef void (*mark_loop)(
    void*, const uint8_t*, intp, uint8_t, const char*, const char*) noexcept nogil
ctypedef bint (*label_loop)(void*, const void*, intp, uint64_t, const char*) noexcept nogil

cdef struct OneHotLoops:
    saturate_loop saturate[9]
    mark_loop mark[17]
    label_loop poke_labels[17][2]  # int32, int64
    void (*poke)(const Rows*, const intp*, intp, intp, const char*, intp) noexcept nogil


cdef inline OneHotLoops* one_hot_loops() noexcept nogil:
    return <OneHotLoops*>family_loops[<int>Family.ONE_HOT]
