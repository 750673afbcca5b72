# A float sum that vectorises, and adds in the same order on every instruction set.
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp


cdef enum:
    SUM_LANES = 32  # two AVX-512 vectors of float32


cdef inline void clear_lanes(real_t* lanes, intp count) noexcept nogil:
    """With a zero that gcc cannot see, or it would use a string instruction that starts slowly."""
    cdef real_t zero = 0
    cdef intp j
    zero = (<volatile real_t*>&zero)[0]
    for j in range(count):
        lanes[j] = zero


cdef inline void sum_lanes(const real_t* values, intp count, real_t* lanes) noexcept nogil:
    cdef intp j, i = 0
    clear_lanes(lanes, SUM_LANES)
    while i + SUM_LANES <= count:
        for j in range(SUM_LANES):
            lanes[j] += values[i + j]
        i += SUM_LANES
    for j in range(count - i):
        lanes[j] += values[i + j]


cdef inline double lane_total(const real_t* values, intp count) noexcept nogil:
    cdef real_t[SUM_LANES] lanes
    cdef real_t[8] folded
    cdef intp j
    sum_lanes(values, count, &lanes[0])
    for j in range(8):
        folded[j] = (lanes[j] + lanes[j + 8]) + (lanes[j + 16] + lanes[j + 24])
    return (((folded[0] + folded[4]) + (folded[2] + folded[6]))
            + ((folded[1] + folded[5]) + (folded[3] + folded[7])))
