# What the passes of a segment reduction make of the loaded values, before they are applied.
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t

from cyops._loops.base cimport table
from cyops._loops.base.elementary cimport exp_double, log_double
from cyops._loops.base.numbers cimport Complex128
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Piece, loops

ctypedef fused inexact_t:
    float
    double
    Complex128

ctypedef fused comparable_t:
    int64_t
    double


cdef inline bint is_nan(inexact_t value) noexcept nogil:
    if inexact_t is Complex128:
        return (value.re != value.re) | (value.im != value.im)
    else:
        return value != value


cdef void nan_to_identity(inexact_t* kind, const Piece* piece) noexcept nogil:
    cdef const inexact_t* values = <const inexact_t*>piece.values
    cdef inexact_t* out = <inexact_t*>piece.out
    cdef inexact_t identity
    cdef intp i
    if inexact_t is Complex128:
        identity.re, identity.im = piece.identity, 0
    else:
        identity = <inexact_t>piece.identity
    for i in range(piece.count * piece.width):
        out[i] = identity if is_nan(values[i]) else values[i]


cdef void is_number(inexact_t* kind, const Piece* piece) noexcept nogil:
    cdef const inexact_t* values = <const inexact_t*>piece.values
    cdef int64_t* out = <int64_t*>piece.out
    cdef intp i
    for i in range(piece.count * piece.width):
        out[i] = not is_nan(values[i])


cdef void number_and_count(void* kind, const Piece* piece) noexcept nogil:
    """Each number and a 1, or zeros for a NaN, as a complex number, to be summed at once."""
    cdef const double* values = <const double*>piece.values
    cdef Complex128* out = <Complex128*>piece.out
    cdef intp i
    for i in range(piece.count * piece.width):
        out[i].re = 0.0 if is_nan(values[i]) else values[i]
        out[i].im = 0.0 if is_nan(values[i]) else 1.0


cdef void deviations(void* kind, const Piece* piece) noexcept nogil:
    """Each distance from the mean and its square, as a complex number, to be summed at once."""
    cdef const double* values = <const double*>piece.values
    cdef const double* means = <const double*>piece.earlier
    cdef Complex128* out = <Complex128*>piece.out
    cdef bint skipna = piece.skipna
    cdef double distance
    cdef intp i
    for i in range(piece.count * piece.width):
        distance = values[i] - means[i]
        distance = 0.0 if skipna and is_nan(values[i]) else distance
        out[i].re, out[i].im = distance, distance * distance


cdef void shifted_exp(void* kind, const Piece* piece) noexcept nogil:
    cdef const double* values = <const double*>piece.values
    cdef const double* peaks = <const double*>piece.earlier
    cdef double* out = <double*>piece.out
    cdef bint skipna = piece.skipna
    cdef double term
    cdef intp i
    for i in range(piece.count * piece.width):
        term = exp_double(values[i] - peaks[i])
        out[i] = 0.0 if skipna and is_nan(values[i]) else term


cdef void log_softmax(void* kind, const Piece* piece) noexcept nogil:
    # The peak and the log of the sum stay apart: added up, a huge peak would swallow the log.
    cdef const double* values = <const double*>piece.values
    cdef const Complex128* norms = <const Complex128*>piece.earlier
    cdef double* out = <double*>piece.out
    cdef double share
    cdef intp i
    for i in range(piece.count * piece.width):
        share = (values[i] - norms[i].re) - norms[i].im
        out[i] = -INFINITY if values[i] == -INFINITY else share


cdef void softmax(void* kind, const Piece* piece) noexcept nogil:
    cdef double* out = <double*>piece.out
    cdef intp i
    log_softmax(kind, piece)
    for i in range(piece.count * piece.width):
        out[i] = exp_double(out[i])


cdef void match_position(comparable_t* kind, const Piece* piece) noexcept nogil:
    """The entry's position where the value is its segment's extreme, for min to find the first."""
    cdef const comparable_t* values = <const comparable_t*>piece.values
    cdef const comparable_t* best = <const comparable_t*>piece.earlier
    cdef int64_t* out = <int64_t*>piece.out
    cdef intp i, j, position, width = piece.width
    cdef bint matches, nan_wins = not piece.skipna
    for i in range(piece.count):
        position = piece.start + piece.kept[i]
        for j in range(i * width, (i + 1) * width):
            matches = values[j] == best[j]
            if comparable_t is double:
                matches |= nan_wins & is_nan(values[j])
            out[j] = position if matches else INT64_MAX


cdef void log_in_place(double* values, intp count) noexcept nogil:
    cdef intp i
    for i in range(count):
        values[i] = log_double(values[i])


cdef void enter_transform(int transform, int kind, void* loop) noexcept:
    loops.transform[transform][kind] = <table.transform_loop>loop


cdef void enter_nan_handling(inexact_t* types, int kind) noexcept:
    enter_transform(table.NAN_TO_IDENTITY, kind, <void*>nan_to_identity[inexact_t])
    enter_transform(table.IS_NUMBER, kind, <void*>is_number[inexact_t])


cdef void install_transforming() noexcept:
    enter_nan_handling(<float*>NULL, table.F32)
    enter_nan_handling(<double*>NULL, table.F64)
    enter_nan_handling(<Complex128*>NULL, table.C128)
    enter_transform(table.NUMBER_AND_COUNT, table.F64, <void*>number_and_count)
    enter_transform(table.DEVIATIONS, table.F64, <void*>deviations)
    enter_transform(table.SHIFTED_EXP, table.F64, <void*>shifted_exp)
    enter_transform(table.SOFTMAX, table.F64, <void*>softmax)
    enter_transform(table.LOG_SOFTMAX, table.F64, <void*>log_softmax)
    enter_transform(table.MATCH_POSITION, table.F64, <void*>match_position[double])
    enter_transform(table.MATCH_POSITION, table.I64, <void*>match_position[int64_t])
    enter_transform(table.MATCH_POSITION, table.U64, <void*>match_position[int64_t])
    loops.log = log_in_place
