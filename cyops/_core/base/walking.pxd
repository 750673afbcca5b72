# The shape that a call's arrays broadcast to. Axes [first, last) run over the entries; the
# others, on both sides, are the planes, one of which may be taken out to be the row.
cdef struct Frame:
    int ndim
    int first
    int last
    intp shape[2 * MAX_DIMS]

cdef struct Operand:
    char* data
    Kind kind
    intp size
    intp column_step
    Layout entries
    Layout planes

cdef bint attach_strides(
    Operand* operand, const Frame* frame, int end, int ndim, const intp* shape, const intp* strides
) noexcept
cdef bint attach(Operand* operand, const Frame* frame, int end, cnp.ndarray array) noexcept
cdef void attach_flat(Operand* operand, cnp.ndarray array) noexcept
cdef void attach_unordered(Operand* operand, cnp.ndarray array) noexcept
cdef void coalesce(Layout* layout) noexcept
cdef bint locate(
    Rows* rows, const Layout* layout, intp start, intp count, intp* offsets) noexcept nogil
cdef void collect_entries(
    const Operand* operand, intp offset, intp start, intp count, char* out) noexcept nogil
cdef const char* read_block(
    const Operand* operand, intp offset, intp start, intp count, Kind kind, void* buffer
) noexcept nogil
cdef void copy_integers(
    const Operand* operand, intp offset, intp start, intp count, intp* out
) noexcept nogil
cdef Extent extent_of(cnp.ndarray integers, const Bounds* bounds) except *
cdef (int64_t, int64_t) finite_ordinals(cnp.ndarray reals, Kind kind) except *
cdef Extent extent_as(cnp.ndarray integers, Kind kind, const Bounds* bounds) except *


cdef inline intp offset_of(const Layout* layout, intp position) noexcept nogil:
    cdef intp offset = 0
    cdef int d
    for d in range(layout.ndim - 1, 0, -1):
        offset += position % layout.shape[d] * layout.strides[d]
        position //= layout.shape[d]
    return offset + position * layout.strides[0]


cdef inline intp count_of(const Layout* layout) noexcept nogil:
    cdef intp count = 1
    cdef int d
    for d in range(layout.ndim):
        count *= layout.shape[d]
    return count


cdef inline bint is_packed(const Operand* operand) noexcept nogil:
    """Whether the entries follow one another in memory."""
    return operand.entries.ndim == 1 and (
        operand.entries.strides[0] == operand.size or operand.entries.shape[0] == 1)


cdef inline bint is_linear(const Layout* layout, intp start, intp count) noexcept nogil:
    cdef intp length = layout.shape[layout.ndim - 1]
    return layout.ndim == 1 or start % length + count <= length
