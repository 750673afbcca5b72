/* A transposition by shuffles: with a stride that they do not know, compilers move single items. */
#ifndef CYOPS_TRANSPOSE_H
#define CYOPS_TRANSPOSE_H

#include <Python.h>

/* Four columns of eight rows, which are `stride` apart, become four rows `step` apart. */
#if defined(__AVX2__)
#include <immintrin.h>
static inline void cyops_transpose_8x4(const float *in, Py_ssize_t stride, float *out,
                                       Py_ssize_t step) {
    __m256 rows[4];
    for (int r = 0; r < 4; r++)
        rows[r] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(in + r * stride)),
                                       _mm_loadu_ps(in + (r + 4) * stride), 1);
    __m256 a = _mm256_unpacklo_ps(rows[0], rows[1]), b = _mm256_unpacklo_ps(rows[2], rows[3]);
    __m256 c = _mm256_unpackhi_ps(rows[0], rows[1]), d = _mm256_unpackhi_ps(rows[2], rows[3]);
    _mm256_storeu_ps(out, _mm256_shuffle_ps(a, b, 0x44));
    _mm256_storeu_ps(out + step, _mm256_shuffle_ps(a, b, 0xee));
    _mm256_storeu_ps(out + 2 * step, _mm256_shuffle_ps(c, d, 0x44));
    _mm256_storeu_ps(out + 3 * step, _mm256_shuffle_ps(c, d, 0xee));
}
#else
static inline void cyops_transpose_8x4(const float *in, Py_ssize_t stride, float *out,
                                       Py_ssize_t step) {
    for (int c = 0; c < 4; c++)
        for (int r = 0; r < 8; r++) out[c * step + r] = in[r * stride + c];
}
#endif

#endif
