# The segment family's loops, as one unit. setup.py compiles it for each instruction set.
from cyops._loops.segment cimport states, table
from cyops._loops.segment.states cimport state_t
from cyops._loops.segment.table cimport segment_loops

include "exponentials.pyx"
include "finishing.pyx"
include "grouping.pyx"
include "selecting.pyx"
include "summing.pyx"
include "updating.pyx"


cdef void enter_state(state_t* state, int code) noexcept:
    enter_update(state, code)
    enter_finish(state, code)


def install():
    """Point the table at this instruction set's loops."""
    enter_state(<states.Sum*>NULL, table.SUM)
    enter_state(<states.WholeSum*>NULL, table.WHOLE_SUM)
    enter_state(<states.Product*>NULL, table.PRODUCT)
    enter_state(<states.WholeProduct*>NULL, table.WHOLE_PRODUCT)
    enter_state(<states.ComplexProduct*>NULL, table.COMPLEX_PRODUCT)
    enter_state(<states.Average*>NULL, table.AVERAGE)
    enter_state(<states.ComplexAverage*>NULL, table.COMPLEX_AVERAGE)
    enter_state(<states.Moments*>NULL, table.MOMENTS)
    enter_state(<states.WholeMoments*>NULL, table.WHOLE_MOMENTS)
    enter_state(<states.Summary*>NULL, table.SUMMARY)
    enter_state(<states.Best*>NULL, table.BEST)
    enter_state(<states.WholeBest*>NULL, table.WHOLE_BEST)
    enter_state(<states.Edge*>NULL, table.EDGE)
    enter_state(<states.WholeEdge*>NULL, table.WHOLE_EDGE)
    enter_state(<states.Ticks*>NULL, table.TICKS)
    enter_state(<states.Exps*>NULL, table.EXPS)
    segment_loops.divide = divide
    install_exponentials()
    install_grouping()
    install_selecting()
    install_summing()
