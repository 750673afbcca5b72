# The segment family's loops, as one unit. setup.py compiles it for each instruction set.
from cyops._loops.base.table cimport Family, family_loops
from cyops._loops.segment cimport states
from cyops._loops.segment.states cimport state_t
from cyops._loops.segment.table cimport SegmentLoops, StateKind, segment_loops

include "exponentials.pyx"
include "finishing.pyx"
include "grouping.pyx"
include "selecting.pyx"
include "summing.pyx"
include "updating.pyx"

cdef SegmentLoops own_loops


cdef void enter_state(state_t* state, int code) noexcept:
    enter_update(state, code)
    enter_finish(state, code)


def install():
    """Point the table at this instruction set's loops."""
    family_loops[<int>Family.SEGMENT] = &own_loops
    enter_state(<states.Sum*>NULL, StateKind.SUM)
    enter_state(<states.WholeSum*>NULL, StateKind.WHOLE_SUM)
    enter_state(<states.Product*>NULL, StateKind.PRODUCT)
    enter_state(<states.WholeProduct*>NULL, StateKind.WHOLE_PRODUCT)
    enter_state(<states.ComplexProduct*>NULL, StateKind.COMPLEX_PRODUCT)
    enter_state(<states.Average*>NULL, StateKind.AVERAGE)
    enter_state(<states.ComplexAverage*>NULL, StateKind.COMPLEX_AVERAGE)
    enter_state(<states.Moments*>NULL, StateKind.MOMENTS)
    enter_state(<states.WholeMoments*>NULL, StateKind.WHOLE_MOMENTS)
    enter_state(<states.Summary*>NULL, StateKind.SUMMARY)
    enter_state(<states.Best*>NULL, StateKind.BEST)
    enter_state(<states.WholeBest*>NULL, StateKind.WHOLE_BEST)
    enter_state(<states.Edge*>NULL, StateKind.EDGE)
    enter_state(<states.WholeEdge*>NULL, StateKind.WHOLE_EDGE)
    enter_state(<states.Ticks*>NULL, StateKind.TICKS)
    enter_state(<states.Exps*>NULL, StateKind.EXPS)
    segment_loops().divide = divide
    install_exponentials()
    install_grouping()
    install_selecting()
    install_summing()
