from cyops._loops.rng.xoroshiro cimport Stream


cdef Stream key_of(object seed) except *
