# Counts the systematic or stratified draws that fall on each class.
from cyops._loops.base.elementary cimport ROUNDER, whole_part
from cyops._loops.base.support cimport double_bits, intp
from cyops._loops.base.table cimport loops
from cyops._loops.base.xoroshiro cimport Stream, step, substream, unit_interval
from cyops._loops.categorical.table cimport CLASS_BLOCK, Strata, categorical_loops


cdef void count_strata(
    const Strata* strata, const double* sums, intp count, double low, double high, intp* out
) noexcept nogil:
    """Stretch running sums, the first of them 0, over [low, high]; count the draws below each."""
    cdef double[CLASS_BLOCK + 1] fractions
    cdef double place, whole, uniform = strata.uniform, total = sums[count - 1]
    cdef double scale = (high - low) / total
    cdef Stream stream, key = strata.key
    cdef intp i
    for i in range(count):
        place = low + sums[i] * scale
        place = place if (place < high) & (sums[i] < total) else high
        whole = (place + ROUNDER) - ROUNDER
        whole -= 1.0 if whole > place else 0.0
        out[i], fractions[i] = whole_part(whole + ROUNDER), place - whole
    if strata.shared or loops.pinned:
        for i in range(count):
            out[i] += double_bits(uniform - fractions[i]) >> 63
        return
    for i in range(count):
        stream = substream(key, out[i])
        out[i] += unit_interval(step(&stream.s0, &stream.s1)) < fractions[i]


cdef void install_stratifying() noexcept:
    categorical_loops().count_strata = count_strata
