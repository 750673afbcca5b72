# The loops of the candidate samplers: their arguments, and their table.
from libc.stdint cimport int64_t, uint64_t

from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Family, family_loops


cdef enum:
    MET_WINDOW = 32  # excluded ids that are scanned together

cdef struct CandidateLoops:
    void (*divide)(double*, intp, double) noexcept nogil
    bint (*may_meet)(const int64_t*, intp, const int64_t*, intp) noexcept nogil
    void (*tree_draws)(const double*, int, const uint64_t*, int64_t*, intp) noexcept nogil
    void (*log_uniform_draws)(double, int64_t, const uint64_t*, int64_t*, intp) noexcept nogil
    void (*log_uniform_weights)(const int64_t*, double*, intp) noexcept nogil
    double (*arrival_time)(const uint64_t*, double, const double*, intp) noexcept nogil
    void (*arrival_chances)(const double*, double, float*, intp) noexcept nogil


cdef inline CandidateLoops* candidate_loops() noexcept nogil:
    return <CandidateLoops*>family_loops[<int>Family.CANDIDATES]
