"""Holds the table of loops, and probes the CPU. Built for the baseline, so it loads anywhere."""
from cyops._loops.base.support cimport intp


cdef extern from "cyops/_loops/base/probe.h":
    bint has_avx2 "cyops_has_avx2"()
    bint has_avx512 "cyops_has_avx512"()

cdef intp[BLOCK] numbers
cdef intp number
for number in range(BLOCK):
    numbers[number] = number
counting_numbers = numbers


def supported():
    """The instruction sets that this CPU can run, the best last."""
    if not has_avx2():
        return ["baseline"]
    return ["baseline", "avx2", "avx512"] if has_avx512() else ["baseline", "avx2"]


def pin_words(word):
    """For tests: make every random word equal to `word`, or random again with None."""
    loops.pinned = word is not None
    loops.pinned_word = word or 0
