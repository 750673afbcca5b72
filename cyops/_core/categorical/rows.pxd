# Which classes may be drawn: a byte for each, or a bit in words of 32.
cdef struct Mask:
    Operand flags  # without data, all may
    bint packed
    intp row_length

# One row of logits or probabilities, and the top and the mass of each block of its classes.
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
    bint summed
    bint rough  # the masses and their sums are upper bounds, up to 16 times too large
    double* tops
    double* masses
    double* cumulative
    double top
    double total  # NaN if a value is bad

cdef Kind reading_kind(Kind stored, double temperature) noexcept nogil
cdef void open_row(Row* row, intp number, bint logits, double temperature) noexcept nogil


cdef inline double item_at(const void* values, Kind kind, intp i) noexcept nogil:
    return (<const float*>values)[i] if kind == Kind.F32 else (<const double*>values)[i]
