"""One record for each dtype that has loops, and the rules that follow from it."""
cimport numpy as cnp
from libc.string cimport memset

from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport KINDS, Kind, loops

import numpy as np

cnp.import_array()

# NumPy's letter and size, and the name of a dtype that these two do not stand for.
cdef dict RECORDS = {
    table.BOOL: ("b", 1, None),
    table.I8: ("i", 1, None),
    table.I16: ("i", 2, None),
    table.I32: ("i", 4, None),
    table.I64: ("i", 8, None),
    table.U8: ("u", 1, None),
    table.U16: ("u", 2, None),
    table.U32: ("u", 4, None),
    table.U64: ("u", 8, None),
    table.F16: ("f", 2, None),
    table.BF16: ("f", 2, "bfloat16"),
    table.F32: ("f", 4, None),
    table.F64: ("f", 8, None),
    table.C64: ("c", 8, None),
    table.C128: ("c", 16, None),
    table.TIME: ("M", 8, "datetime64"),
    table.OPAQUE: ("V", 0, None),
}
cdef dict RANKS = {
    "b": TRUTH, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX, "M": NOT_A_NUMBER,
    "V": NOT_A_NUMBER}

cdef dict added_kinds = {}
cdef list own_dtypes = [None] * KINDS


cdef int read_records() except -1:
    cdef int kind
    memset(own_kinds, table.OPAQUE, sizeof(own_kinds))
    for kind in range(<int>KINDS):
        letter, size, name = RECORDS[kind]
        traits[kind] = Traits(ord(letter), size, RANKS[letter])
        if name is None:
            own_kinds[ord(letter)][size], own_dtypes[kind] = kind, np.dtype(f"{letter}{size}")
        else:
            added_kinds[name] = kind
    return 0


cdef Kind added_kind(cnp.dtype dtype) noexcept:
    return added_kinds.get((<object>dtype).type.__name__, table.OPAQUE)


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
        return promoted(kind, table.F64)
    return table.U64 if is_integer(kind) and not is_signed(kind) else table.I64


cdef void* found(void* loop, Kind source, Kind target) except NULL:
    """A loop from the table, where one that does not exist is NULL."""
    if loop == NULL:
        names = [RECORDS[kind][2] or own_dtypes[kind] for kind in (source, target)]
        raise TypeError(f"this call cannot take values of dtype {names[0]} to dtype {names[1]}")
    return loop


cdef int require_conversion(Kind source, Kind target) except -1:
    if source != target:
        found(<void*>loops.convert[<int>source][<int>target], source, target)
    return 0


read_records()
