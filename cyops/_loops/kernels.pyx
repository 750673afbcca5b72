# The vector loops, as one unit. setup.py compiles it as the modules baseline, avx2 and avx512.
# Each file names what it needs, so their order is free.
from cyops._loops.base.table cimport Family, family_loops
from cyops._loops.bins.table cimport BinLoops
from cyops._loops.candidates.table cimport CandidateLoops
from cyops._loops.categorical.table cimport CategoricalLoops
from cyops._loops.dots.table cimport DotLoops
from cyops._loops.keys.table cimport KeyLoops
from cyops._loops.one_hot.table cimport OneHotLoops
from cyops._loops.rng.table cimport RngLoops
from cyops._loops.scatter.table cimport ScatterLoops

include "base/bypassing.pyx"
include "base/indexing.pyx"
include "base/moving.pyx"
include "bins/binning.pyx"
include "candidates/drawing.pyx"
include "categorical/masking.pyx"
include "categorical/stratifying.pyx"
include "categorical/tiling.pyx"
include "categorical/weighing.pyx"
include "dots/multiplying.pyx"
include "keys/scrambling.pyx"
include "one_hot/filling.pyx"
include "rng/words.pyx"
include "scatter/applying.pyx"
include "scatter/counting.pyx"
include "scatter/queueing.pyx"

cdef BinLoops bins_table
cdef CandidateLoops candidates_table
cdef CategoricalLoops categorical_table
cdef DotLoops dots_table
cdef KeyLoops keys_table
cdef OneHotLoops one_hot_table
cdef RngLoops rng_table
cdef ScatterLoops scatter_table


def install():
    """Point the tables at this instruction set's loops."""
    family_loops[<int>Family.BINS] = &bins_table
    family_loops[<int>Family.CANDIDATES] = &candidates_table
    family_loops[<int>Family.CATEGORICAL] = &categorical_table
    family_loops[<int>Family.DOTS] = &dots_table
    family_loops[<int>Family.KEYS] = &keys_table
    family_loops[<int>Family.ONE_HOT] = &one_hot_table
    family_loops[<int>Family.RNG] = &rng_table
    family_loops[<int>Family.SCATTER] = &scatter_table
    enter_all()
    install_bypassing()
    install_moving()
    install_queueing()
    install_filling()
    install_indexing()
    install_counting()
    install_binning()
    install_scrambling()
    install_weighing()
    install_masking()
    install_words()
    install_drawing()
    install_stratifying()
    install_tiling()
    install_multiplying()
