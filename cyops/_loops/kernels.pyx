# The vector loops, as one unit. setup.py compiles it as the modules baseline, avx2 and avx512.
include "scatter/combining.pyx"
include "scatter/applying.pyx"
include "scatter/pairing.pyx"
include "base/moving.pyx"
include "scatter/queueing.pyx"
include "one_hot/filling.pyx"
include "base/indexing.pyx"
include "scatter/counting.pyx"
include "segment/transforming.pyx"
include "categorical/weighing.pyx"
include "rng/drawing.pyx"
include "categorical/tiling.pyx"


def install():
    """Point the table at this instruction set's loops."""
    enter_all()
    install_moving()
    install_queueing()
    install_filling()
    install_indexing()
    install_counting()
    install_transforming()
    install_weighing()
    install_drawing()
    install_tiling()
