cdef cnp.ndarray as_weights(object value, str name, Kind* kind)
cdef cnp.ndarray as_doubles(object part, Kind kind)
cpdef cnp.ndarray read_doubles(object value, str name)
