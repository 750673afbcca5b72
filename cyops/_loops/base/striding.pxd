# A copy between evenly spaced items, which need not be aligned.
from libc.string cimport memcpy

from cyops._loops.base.numbers cimport item_t
from cyops._loops.base.support cimport intp, unaliased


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
    # A scalar, a reversed array and one of two columns move in vectors, once the step is constant.
    if out_step == size and step == 0:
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
