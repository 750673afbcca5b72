from cyops._loops.base.support cimport intp


cdef extern from "cyops/_loops/base/widening.h" nogil:
    const intp WIDENED "CYOPS_WIDENED"
    void add_widened "cyops_add_widened"(double* totals, const float* values, const float* factor)
    void add_products "cyops_add_products"(double* totals, const float* x, const float* y)
