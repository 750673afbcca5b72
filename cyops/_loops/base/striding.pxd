# Copies between evenly spaced items, which need not be aligned.
from libc.string cimport memcpy

from cyops._loops.base.numbers cimport item_t
from cyops._loops.base.support cimport ceil_div, intp, prefetch, unaliased


cdef extern from "cyops/_loops/base/transpose.h" nogil:
    void transpose_piece "cyops_transpose"(
        const char* source, intp stride, char* out, intp step, int size)


cdef inline void copy_items(
    item_t* unused, unaliased out, intp out_step, unaliased source, intp step, intp count
) noexcept nogil:
    cdef intp i
    for i in range(count):
        memcpy(out + i * out_step, source + i * step, sizeof(item_t))


cdef inline void copy_strided(
    item_t* items, char* out, intp out_step, char* source, intp step, intp count
) noexcept nogil:
    """`items` only gives the type."""
    cdef intp _, size = sizeof(item_t)
    if out_step == -size and count:
        out, out_step = out + (count - 1) * out_step, size
        source, step = source + (count - 1) * step, -step
    # Packed items, a scalar, a reversed array and one of two columns move in vectors, once the
    # step is constant.
    if out_step == size and step == size and count > 16:  # it may become a call
        copy_items(items, out, size, source, size, count)
    elif out_step == size and step == 0:
        copy_items(items, out, size, source, 0, count)
    elif out_step == size and step == -size:
        copy_items(items, out, size, source, -size, count)
    elif out_step == size and step == 2 * size:
        copy_items(items, out, size, source, 2 * size, count)
    else:
        for _ in range(count // 4):
            copy_items(items, out, out_step, source, step, 4)
            out, source = out + 4 * out_step, source + 4 * step
        copy_items(items, out, out_step, source, step, count % 4)


cdef inline bint can_transpose(intp size, intp rows, intp length) noexcept nogil:
    return size in (4, 8) and rows * size >= 32 and length * size >= 16


cdef inline void transpose_rows(
    char* out, const char* source, intp stride, intp size, intp rows, intp length, bint fetching
) noexcept nogil:
    """Rows that are `stride` apart become the columns of `out`. The last pieces overlap.

    With `fetching`, each row goes on, and as much again of it will be wanted next.
    """
    cdef intp i, j, k, row, at, across = 32 // size, along = 16 // size
    for i in range(ceil_div(rows, across)):
        row = min(i * across, rows - across)
        for j in range(ceil_div(length, along)):
            at = min(j * along, length - along)
            for k in range(across if fetching and j % 4 == 0 else 0):
                prefetch(source + (row + k) * stride + (at + length) * size)
            transpose_piece(source + row * stride + at * size, stride,
                            out + (at * rows + row) * size, rows * size, <int>size)
