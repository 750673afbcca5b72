/* Four float32 products are added to float64 totals. With AVX2 a compiler takes eight, and then
   spends a third of the time on splitting them. */
#ifndef CYOPS_WIDENING_H
#define CYOPS_WIDENING_H

#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>
#define CYOPS_ADDS_FOURS 1
static inline void cyops_add_four(double *totals, const float *values, const float *factor) {
    __m128 terms = _mm_loadu_ps(values);
    if (factor) terms = _mm_mul_ps(terms, _mm_set1_ps(*factor));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), _mm256_cvtps_pd(terms)));
}
#else
#define CYOPS_ADDS_FOURS 0
#define cyops_add_four(totals, values, factor) ((void)0)
#endif

#endif
