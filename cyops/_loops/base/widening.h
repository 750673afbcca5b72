/* Float32 products are added to one vector of float64 totals. A compiler takes twice as many, and
   then spends up to a third of the time on splitting them. */
#ifndef CYOPS_WIDENING_H
#define CYOPS_WIDENING_H

#if defined(__AVX512F__)
#include <immintrin.h>
#define CYOPS_WIDENED 8
static inline void cyops_add_widened(double *totals, const float *values, const float *factor) {
    __m256 terms = _mm256_loadu_ps(values);
    if (factor) terms = _mm256_mul_ps(terms, _mm256_set1_ps(*factor));
    _mm512_storeu_pd(totals, _mm512_add_pd(_mm512_loadu_pd(totals), _mm512_cvtps_pd(terms)));
}
static inline void cyops_add_products(double *totals, const float *x, const float *y) {
    __m256 terms = _mm256_mul_ps(_mm256_loadu_ps(x), _mm256_loadu_ps(y));
    _mm512_storeu_pd(totals, _mm512_add_pd(_mm512_loadu_pd(totals), _mm512_cvtps_pd(terms)));
}
#elif defined(__AVX2__)
#include <immintrin.h>
#define CYOPS_WIDENED 4
static inline void cyops_add_widened(double *totals, const float *values, const float *factor) {
    __m128 terms = _mm_loadu_ps(values);
    if (factor) terms = _mm_mul_ps(terms, _mm_set1_ps(*factor));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), _mm256_cvtps_pd(terms)));
}
static inline void cyops_add_products(double *totals, const float *x, const float *y) {
    __m128 terms = _mm_mul_ps(_mm_loadu_ps(x), _mm_loadu_ps(y));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), _mm256_cvtps_pd(terms)));
}
#else
#define CYOPS_WIDENED 1
#define cyops_add_widened(totals, values, factor) ((void)0)
#define cyops_add_products(totals, x, y) ((void)0)
#endif

#endif
