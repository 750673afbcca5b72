from cyops._loops.base.xoroshiro cimport Stream


cdef Stream key_of(object seed) except *
