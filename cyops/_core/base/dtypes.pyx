"""One record for each dtype that has loops, and the rules that follow from it."""

# NumPy's letter and size, and the name of a dtype that these two do not stand for.
cdef dict RECORDS = {
    Kind.BOOL: ("b", 1, None),
    Kind.I8: ("i", 1, None),
    Kind.I16: ("i", 2, None),
    Kind.I32: ("i", 4, None),
    Kind.I64: ("i", 8, None),
    Kind.U8: ("u", 1, None),
    Kind.U16: ("u", 2, None),
    Kind.U32: ("u", 4, None),
    Kind.U64: ("u", 8, None),
    Kind.F16: ("f", 2, None),
    Kind.BF16: ("f", 2, "bfloat16"),
    Kind.F32: ("f", 4, None),
    Kind.F64: ("f", 8, None),
    Kind.C64: ("c", 8, None),
    Kind.C128: ("c", 16, None),
    Kind.TIME: ("M", 8, "datetime64"),
    Kind.OPAQUE: ("V", 0, None),
}
cdef dict CATEGORIES = {
    "b": TRUTH, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX, "M": NOT_A_NUMBER,
    "V": NOT_A_NUMBER}

cdef dict added_kinds = {}
cdef list own_dtypes = [None] * KINDS


cdef int read_records() except -1:
    cdef int kind
    memset(own_kinds, Kind.OPAQUE, sizeof(own_kinds))
    for kind in range(<int>KINDS):
        letter, size, name = RECORDS[kind]
        traits[kind] = Traits(ord(letter), size, CATEGORIES[letter])
        if name is None:
            own_kinds[ord(letter)][size], own_dtypes[kind] = kind, np.dtype(f"{letter}{size}")
        else:
            added_kinds[name] = kind
    return 0


cdef Kind added_kind(cnp.dtype dtype) noexcept:
    return added_kinds.get((<object>dtype).type.__name__, Kind.OPAQUE)


cdef cnp.dtype dtype_of(Kind kind):
    """For one of NumPy's own kinds."""
    return own_dtypes[<int>kind]


cdef intp float_size(Kind kind) noexcept:
    """The size of the smallest float that NumPy deems to hold this kind, or its parts."""
    if is_inexact(kind):
        return size_of(kind) // 2 if is_complex(kind) else size_of(kind)
    return min(2 * size_of(kind), 8)


cdef Kind promoted(Kind a, Kind b) noexcept:
    """The kind that NumPy computes in, for an inexact `a`. Halves are computed as float32."""
    cdef intp size = max(float_size(a), float_size(b), 4)
    return kind_for(c"c", 2 * size) if is_complex(a) or is_complex(b) else kind_for(c"f", size)


cdef Kind widest(Kind kind) noexcept:
    """The kind that accumulates this one, as in `np.sum` but for the floats."""
    if is_inexact(kind):
        return promoted(kind, Kind.F64)
    return Kind.U64 if is_integer(kind) and not is_signed(kind) else Kind.I64


cdef void* require_loop(void* loop, Kind source, Kind target) except NULL:
    """A loop from the table, where one that does not exist is NULL."""
    if loop == NULL:
        names = [RECORDS[kind][2] or own_dtypes[kind] for kind in (source, target)]
        raise TypeError(f"this call cannot take values of dtype {names[0]} to dtype {names[1]}")
    return loop


cdef int require_conversion(Kind source, Kind target) except -1:
    if source != target:
        require_loop(<void*>loops.convert[<int>source][<int>target], source, target)
    return 0


read_records()
