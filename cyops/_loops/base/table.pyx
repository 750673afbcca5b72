"""Holds the tables of loops, and probes the CPU. Built for the baseline, so it loads anywhere."""
from cyops._loops.base.support cimport intp

import importlib


cdef extern from "cyops/_loops/base/probe.h":
    bint has_avx2 "cyops_has_avx2"()
    bint has_avx512 "cyops_has_avx512"()

cdef intp[BLOCK] numbers
cdef intp number
for number in range(BLOCK):
    numbers[number] = number
counting_numbers = numbers


cdef list packages = ["cyops._loops"]  # whose loops have been asked for
cdef str chosen = None


def supported():
    """The instruction sets that this CPU can run, the best last."""
    if not has_avx2():
        return ["baseline"]
    return ["baseline", "avx2", "avx512"] if has_avx512() else ["baseline", "avx2"]


def use(str instruction_set, /):
    """Point the tables at the loops of this build. No call may be running."""
    global chosen
    chosen = instruction_set
    for package in packages:
        importlib.import_module(f"{package}.{chosen}").install()


def load_loops(str package, /):
    """The same for a family whose loops are a module of their own, on its first use."""
    packages.append(package)
    importlib.import_module(f"{package}.{chosen}").install()


def pin_words(word):
    """For tests: make every random word equal to `word`, or random again with None."""
    loops.pinned = word is not None
    loops.pinned_word = word or 0
