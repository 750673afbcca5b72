from libc.stdint cimport int64_t

from cyops._core.base.cyops_pool cimport Turn
from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport CLASS_BLOCK, Kind, Law

# Which classes may be drawn: a byte for each, or a bit in words of 32.
cdef struct Mask:
    Operand flags  # without data, all may
    bint packed
    intp row_length

# One row of logits or probabilities, and what a survey has found of each block of its classes.
cdef struct Row:
    const Operand* values
    const Mask* mask
    double nothing  # the value that a masked class counts as
    intp number
    intp classes
    intp blocks
    int threads
    Kind kind  # float32 or float64, as the blocks are read
    bint take_logs
    double shrink
    Law law
    bint surveyed
    bint rough  # the masses and their sums are upper bounds, up to 16 times too large
    double* tops
    double* masses
    double* cumulative
    double top
    double total  # NaN if a value is bad

cdef Kind reading_kind(Kind stored, double temperature) noexcept nogil
cdef void open_row(Row* row, intp number, bint logits, double temperature) noexcept nogil
cdef const char* read_values(const Row* row, intp first, intp count, double* buffer) noexcept nogil
cdef double value_of(const Row* row, intp position) noexcept nogil
cdef double weight_of(const Row* row, double value, double top) noexcept nogil
cdef void survey(Row* row, Turn* turn, bint rough=*) noexcept nogil
cdef double share_of_bound(const Row* row, intp block) noexcept nogil
cdef intp weigh_block(const Row* row, intp block, double top, double* weights) noexcept nogil
cdef intp first_largest(Row* row, Turn* turn) noexcept nogil
cdef void log_chances(const Row* row, const int64_t* ids, intp count, double* out) noexcept nogil


cdef inline double item_at(const void* values, Kind kind, intp i) noexcept nogil:
    return (<const float*>values)[i] if kind == Kind.F32 else (<const double*>values)[i]


cdef inline intp block_size(const Row* row, intp block) noexcept nogil:
    return min(<intp>CLASS_BLOCK, row.classes - block * CLASS_BLOCK)


cdef inline const char* read_class_block(const Row* row, intp block, double* buffer) noexcept nogil:
    return read_values(row, block * CLASS_BLOCK, block_size(row, block), buffer)


cdef inline double log_weight(double logit, double top, double temperature) noexcept nogil:
    """Halved first, so that the difference cannot overflow."""
    return 2 * ((0.5 * logit - 0.5 * top) / temperature)
