from cyops._core.base.walking cimport Operand
from cyops._core.ragged.uniform cimport SegmentDraws
from cyops._loops.base.support cimport intp


cdef intp draw_by_weights(const SegmentDraws* draws, const Operand* probs) except -1
