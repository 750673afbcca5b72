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
    __m512i given = _mm512_loadu_si512(slots);
    __m512i places = _mm512_add_epi64(_mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0),
                                      _mm512_set1_epi64(start));
    __m512i above = _mm512_sub_epi64(given, _mm512_set1_epi64(first)); /* wraps if skipped */
    __mmask8 inside = _mm512_cmplt_epu64_mask(above, _mm512_set1_epi64(span));
    /* By way of a register, since Zen 4 takes hundreds of cycles to compress into memory. */
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi64(inside, given));
    _mm512_storeu_si512(kept, _mm512_maskz_compress_epi64(inside, places));
    /* gcc 12 may spill a widened mask as one byte, and then count the rubbish above it. */
    volatile uint8_t bits = inside;
    return _mm_popcnt_u32(bits);
}
#elif defined(__AVX2__)
#include <immintrin.h>
#define CYOPS_LANES 4
static inline int cyops_compress(const Py_ssize_t *slots, Py_ssize_t start, size_t first,
                                 size_t span, Py_ssize_t *out, Py_ssize_t *kept) {
    static const int64_t set_bits[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    __m256i given = _mm256_loadu_si256((const __m256i *)slots);
    __m256i inside = _mm256_andnot_si256(
        _mm256_cmpgt_epi64(_mm256_set1_epi64x(first), given),
        _mm256_cmpgt_epi64(_mm256_set1_epi64x(first + span), given));
    int mask = _mm256_movemask_pd(_mm256_castsi256_pd(inside));
    __m256i places = _mm256_loadu_si256((const __m256i *)set_bits[mask]);
    __m256i halves = _mm256_or_si256(_mm256_slli_epi64(places, 1), _mm256_slli_epi64(places, 33));
    halves = _mm256_or_si256(halves, _mm256_set1_epi64x(1LL << 32));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(given, halves));
    _mm256_storeu_si256((__m256i *)kept, _mm256_add_epi64(places, _mm256_set1_epi64x(start)));
    return _mm_popcnt_u32(mask);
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
