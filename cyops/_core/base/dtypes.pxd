# A number converts to its own category or a higher one.
cdef enum Category:
    TRUTH = 0
    INTEGER = 1
    REAL = 2
    COMPLEX = 3
    NOT_A_NUMBER = 4

cdef struct Traits:
    char letter  # NumPy's
    intp size
    Category category

cdef extern from "numpy/arrayobject.h":
    const int NPY_USERDEF

cdef enum:
    LARGEST_NUMBER = 16  # bytes

cdef Traits traits[<int>KINDS]
# Keyed by letter and size, not by type number: long and long long are one kind.
cdef unsigned char own_kinds[128][LARGEST_NUMBER + 1]
cdef Kind added_kind(cnp.dtype dtype) noexcept
cdef cnp.dtype dtype_of(Kind kind)
cdef Kind promoted(Kind a, Kind b) noexcept
cdef Kind widest(Kind kind) noexcept
cdef void* require_loop(void* loop, Kind source, Kind target) except NULL
cdef int require_conversion(Kind source, Kind target) except -1


cdef inline Kind kind_for(char letter, intp size) noexcept nogil:
    return <Kind>own_kinds[<int>letter & 127][size] if size <= LARGEST_NUMBER else Kind.OPAQUE


cdef inline Kind kind_of(cnp.dtype dtype) noexcept:
    if dtype.type_num >= NPY_USERDEF:
        return added_kind(dtype)
    return kind_for(dtype.kind, dtype.itemsize)


cdef inline Kind array_kind(cnp.ndarray array) noexcept:
    return kind_of(<cnp.dtype>cnp.PyArray_DESCR(array))


cdef inline intp size_of(Kind kind) noexcept nogil:
    return traits[<int>kind].size


cdef inline Category category_of(Kind kind) noexcept nogil:
    return traits[<int>kind].category


cdef inline bint is_integer(Kind kind) noexcept nogil:
    return category_of(kind) == INTEGER


cdef inline bint is_signed(Kind kind) noexcept nogil:
    return traits[<int>kind].letter == c"i"


cdef inline bint is_half(Kind kind) noexcept nogil:
    return category_of(kind) == REAL and size_of(kind) == 2


cdef inline bint is_inexact(Kind kind) noexcept nogil:
    return category_of(kind) == REAL or category_of(kind) == COMPLEX


cdef inline bint is_complex(Kind kind) noexcept nogil:
    return category_of(kind) == COMPLEX


cdef inline bint is_time(cnp.dtype dtype) noexcept:
    return dtype.kind == c"M" or dtype.kind == c"m"


cdef inline Kind working_kind(Kind kind) noexcept nogil:
    """What the loops compute this kind in."""
    return Kind.F32 if is_half(kind) else kind


cdef inline Kind product_kind(Kind numpys, Kind cell) noexcept nogil:
    """Where NumPy would multiply integers, a kind that wraps no sooner than the cells do."""
    if not is_integer(numpys):
        return numpys
    return cell if is_integer(cell) else Kind.F64


cdef inline uint64_t infinity_bits(Kind kind) noexcept nogil:
    """Of a real float."""
    return (0x7c00 if kind == Kind.F16 else 0x7f80 if kind == Kind.BF16
            else 0x7f800000 if kind == Kind.F32 else <uint64_t>0x7ff << 52)
