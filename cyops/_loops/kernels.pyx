# The vector loops, as one unit. setup.py compiles it as the modules baseline, avx2 and avx512.
# Each file names what it needs, so their order is free.
include "base/indexing.pyx"
include "base/moving.pyx"
include "bins/binning.pyx"
include "candidates/drawing.pyx"
include "categorical/masking.pyx"
include "categorical/tiling.pyx"
include "categorical/weighing.pyx"
include "keys/scrambling.pyx"
include "one_hot/filling.pyx"
include "rng/words.pyx"
include "scatter/applying.pyx"
include "scatter/counting.pyx"
include "scatter/queueing.pyx"


def install():
    """Point the table at this instruction set's loops."""
    enter_all()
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
    install_tiling()
