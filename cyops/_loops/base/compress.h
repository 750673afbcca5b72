/* Left-packing, which no compiler vectorises by itself. */
#ifndef CYOPS_COMPRESS_H
#define CYOPS_COMPRESS_H

#include <Python.h>

/* Copy those of CYOPS_LANES slots that lie in [first, first + span) to `out`, and their positions
   from `start` to `kept`. Returns how many; whatever follows them in the outputs is rubbish. */
#if defined(__AVX512F__)
#include <immintrin.h>
#define CYOPS_LANES 8
static inline int cyops_compress(const Py_ssize_t *slots, Py_ssize_t start, size_t first,
                                 size_t span, Py_ssize_t *out, Py_ssize_t *kept) {
    __m512i given = _mm512_loadu_si512(slots), places = {0, 1, 2, 3, 4, 5, 6, 7};
    __m512i above = _mm512_sub_epi64(given, _mm512_set1_epi64(first)); /* wraps if skipped */
    __mmask8 inside = _mm512_cmplt_epu64_mask(above, _mm512_set1_epi64(span));
    /* By way of a register, since Zen 4 takes hundreds of cycles to compress into memory. */
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi64(inside, given));
    _mm512_storeu_si512(kept, _mm512_maskz_compress_epi64(inside, places + start));
    /* gcc 12 may spill a widened mask as one byte, and then count the rubbish above it. */
    volatile uint8_t bits = inside;
    return __builtin_popcount(bits);
}
#elif defined(__AVX2__)
#include <immintrin.h>
#define CYOPS_LANES 4
static inline int cyops_compress(const Py_ssize_t *slots, Py_ssize_t start, size_t first,
                                 size_t span, Py_ssize_t *out, Py_ssize_t *kept) {
    static const __m256i set_bits[16] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    __m256i given = _mm256_loadu_si256((const __m256i *)slots);
    __m256i inside = (given >= (long long)first) & (given < (long long)(first + span));
    int mask = _mm256_movemask_pd((__m256d)inside);
    __m256i places = set_bits[mask], halves = places << 1 | places << 33 | 1LL << 32;
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(given, halves));
    _mm256_storeu_si256((__m256i *)kept, places + start);
    return __builtin_popcount(mask);
}
#else
#define CYOPS_LANES 1
static inline int cyops_compress(const Py_ssize_t *slots, Py_ssize_t start, size_t first,
                                 size_t span, Py_ssize_t *out, Py_ssize_t *kept) {
    *kept = start;
    return (size_t)(*out = *slots) - first < span;
}
#endif

#endif
