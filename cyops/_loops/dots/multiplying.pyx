# Dot products of pairs of rows. Cell j goes to lane j % DOT_LANES, whatever the instruction set.
from cyops._loops.base.fetching cimport LINE, ROW_PREFIX, prefetch_row_near
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport row_at
from cyops._loops.base.widening cimport WIDENED, add_products
from cyops._loops.dots.table cimport DOT_LANES, DotBatch, dot_loop, dot_loops

cdef enum:
    PAIR_BYTES_AHEAD = 3072  # of each array, straight into L1; by way of L2 takes a third longer


cdef inline void add_whole_lanes(
    double* lanes, const real_t* x, const real_t* y, intp count
) noexcept nogil:
    cdef intp _, k
    for _ in range(count // DOT_LANES):
        if real_t is float and WIDENED > 1:
            for k in range(DOT_LANES // WIDENED):
                add_products(lanes + k * WIDENED, x + k * WIDENED, y + k * WIDENED)
        else:
            for k in range(DOT_LANES):
                lanes[k] += x[k] * y[k]
        x, y = x + <intp>DOT_LANES, y + <intp>DOT_LANES


cdef inline double dot(
    const real_t* x, const real_t* y, intp width, double* carried
) noexcept nogil:
    """The cells after the last whole set of lanes are added last, in order."""
    cdef double[DOT_LANES] lanes
    cdef intp j
    for j in range(DOT_LANES):
        lanes[j] = carried[j] if carried else 0
    add_whole_lanes(lanes, x, y, width)
    for j in range(DOT_LANES if carried else 0):
        carried[j] = lanes[j]
    cdef double total = (((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
                         + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7])))
    for j in range(width - width % DOT_LANES, width):
        total += x[j] * y[j]
    return total


cdef void dot_rows(real_t* types, const DotBatch* batch) noexcept nogil:
    cdef DotBatch b = batch[0]
    cdef intp size = min(b.vectors * b.width * <intp>sizeof(real_t), <intp>ROW_PREFIX)
    cdef intp ahead = PAIR_BYTES_AHEAD // (size + LINE)
    cdef const real_t* x
    cdef const real_t* y
    cdef intp i, k
    if b.lanes:
        x, y = <const real_t*>row_at(b.x, 0), <const real_t*>row_at(b.y, 0)
        b.sums[0] = dot(x, y, b.width, b.lanes)
        return
    for i in range(b.count):
        if i + ahead < b.x.reach:
            prefetch_row_near(row_at(b.x, i + ahead), size)
        if i + ahead < b.y.reach:
            prefetch_row_near(row_at(b.y, i + ahead), size)
        x, y = <const real_t*>row_at(b.x, i), <const real_t*>row_at(b.y, i)
        for k in range(b.vectors):
            b.sums[i * b.sum_step + k] = dot(x, y, b.width, <double*>NULL)
            x, y = x + b.width, y + b.width


cdef void install_multiplying() noexcept:
    dot_loops().dot_rows[0] = <dot_loop>dot_rows[float]
    dot_loops().dot_rows[1] = <dot_loop>dot_rows[double]
