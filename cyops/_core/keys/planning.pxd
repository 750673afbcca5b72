cdef enum KeyMethod:
    BY_TABLE  # of the distinct keys, hashed or direct
    BY_ASCENDING_RUNS  # the keys are in order already
    BY_SORT  # of all the keys


cdef KeyMethod method_for(list arrays, bint sort, bint coding, bint weighted, bint placed) except *
