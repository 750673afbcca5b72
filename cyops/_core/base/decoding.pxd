@cython.final
@cython.no_gc
cdef class Indices:
    cdef str name
    cdef tuple names  # of the arrays, if each is an argument of its own
    cdef str advice  # a note for the error about an index that NumPy would count from the end
    cdef tuple arrays  # one for each indexed axis
    cdef tuple ignores
    cdef bint tupled
    cdef bint batched  # the arrays, of one shape, span the target's other axes too
    cdef Mode mode
    cdef cnp.ndarray gather
    cdef intp gather_size
    cdef const Binning* binnings  # if set, the arrays hold measurements, and each has its bins

    cdef Indices copy(self)
    cdef Indices with_gather(self, object gather, intp size)
    cdef Indices as_batch(self)
    cdef Indices clear_of(self, cnp.ndarray target)
    cdef int read_shape(self, intp* shape) except -1
    cdef Bounds bounds(self, intp axis, intp size) except *
    cdef int verify(self, const intp* sizes) except -1
    cdef int explain_failure(self, const intp* sizes) except -1


cdef struct Coordinate:
    Operand index
    Bounds bounds
    const Binning* binning
    intp factor
    intp bias

cdef enum:
    INLINE_AXES = 3  # each takes 2 KiB of stack; more go on the heap

# An entry's slot says where its row is: at origin + slot * unit bytes into the target.
cdef struct Decoder:
    intp count
    intp slots  # one more than the largest
    intp origin
    intp unit
    intp axes
    bint batched
    bint gathering
    Coordinate* coordinates
    Coordinate gather
    Coordinate inline_coordinates[INLINE_AXES]

cdef enum Decoded:
    ALL_KEPT
    SOME_SKIPPED
    SOME_BAD

cdef Indices new_indices(str name, object value, bint tuples, bint labels, Mode mode, object ignore)
cdef int frame_around(Frame* frame, Indices indices, cnp.ndarray target, int axis) except -1
cdef object prepare_decoder(
    Decoder* decoder, Indices indices, const Frame* frame, const intp* sizes, const intp* strides)
cdef object prepare_flat(Decoder* decoder, Indices indices, const intp* sizes)
cdef intp decode_axis(
    const Coordinate* axis, intp offset, intp start, intp count, intp* out) noexcept nogil
cdef Decoded decode(
    const Decoder* decoder, intp plane, intp start, intp count, intp* slots, intp* gathered
) noexcept nogil
cdef bint decode_gather(
    const Decoder* decoder, intp start, intp count, intp* gathered) noexcept nogil


cdef inline bint is_ignored_inside(const Coordinate* axis) noexcept nogil:
    return axis.bounds.ignoring and 0 <= axis.bounds.ignore < axis.bounds.size
