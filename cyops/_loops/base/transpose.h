/* A transposition by shuffles: with a stride that they do not know, compilers move single items. */
#ifndef CYOPS_TRANSPOSE_H
#define CYOPS_TRANSPOSE_H

#include <Python.h>
#include <string.h>

/* Items have 4 or 8 bytes. Rows of 16 bytes, which are `stride` apart, become rows of 32 bytes,
   which are `step` apart. */
#if defined(__AVX2__)
#include <immintrin.h>
static inline void cyops_transpose(const char *in, Py_ssize_t stride, char *out, Py_ssize_t step,
                                   int size) {
    __m256 rows[4];
    for (int r = 0; r < 16 / size; r++)
        rows[r] = _mm256_insertf128_ps(
            _mm256_castps128_ps256(_mm_loadu_ps((const float *)(in + r * stride))),
            _mm_loadu_ps((const float *)(in + (r + 16 / size) * stride)), 1);
    if (size == 4) {
        __m256 first = rows[0], third = rows[2];
        rows[0] = _mm256_unpacklo_ps(first, rows[1]), rows[2] = _mm256_unpackhi_ps(first, rows[1]);
        rows[1] = _mm256_unpacklo_ps(third, rows[3]), rows[3] = _mm256_unpackhi_ps(third, rows[3]);
    }
    for (int r = 0; r < 16 / size; r += 2) {
        _mm256_storeu_ps((float *)(out + r * step), _mm256_shuffle_ps(rows[r], rows[r + 1], 0x44));
        _mm256_storeu_ps((float *)(out + (r + 1) * step),
                         _mm256_shuffle_ps(rows[r], rows[r + 1], 0xee));
    }
}
#else
static inline void cyops_transpose(const char *in, Py_ssize_t stride, char *out, Py_ssize_t step,
                                   int size) {
    for (int c = 0; c < 16 / size; c++)
        for (int r = 0; r < 32 / size; r++)
            memcpy(out + c * step + r * size, in + r * stride + c * size, size);
}
#endif

#endif
