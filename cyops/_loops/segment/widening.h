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
#elif defined(__AVX2__)
#include <immintrin.h>
#define CYOPS_WIDENED 4
static inline void cyops_add_widened(double *totals, const float *values, const float *factor) {
    __m128 terms = _mm_loadu_ps(values);
    if (factor) terms = _mm_mul_ps(terms, _mm_set1_ps(*factor));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), _mm256_cvtps_pd(terms)));
}
#else
#define CYOPS_WIDENED 1
#define cyops_add_widened(totals, values, factor) ((void)0)
#endif

/* Fold 32 lanes into four. With AVX-512, gcc would take them one at a time. */
#if defined(__AVX512F__)
static inline __m256d cyops_fold_eight(const double *lanes) {
    __m512d eight = _mm512_loadu_pd(lanes);
    return _mm256_add_pd(_mm512_castpd512_pd256(eight), _mm512_extractf64x4_pd(eight, 1));
}

static inline void cyops_fold_lanes(double *folded, const double *lanes) {
    __m256d low = _mm256_add_pd(cyops_fold_eight(lanes), cyops_fold_eight(lanes + 8));
    __m256d high = _mm256_add_pd(cyops_fold_eight(lanes + 16), cyops_fold_eight(lanes + 24));
    _mm256_storeu_pd(folded, _mm256_add_pd(low, high));
}
#else
static inline void cyops_fold_lanes(double *folded, const double *lanes) {
    for (int j = 0; j < 4; j++)
        folded[j] = ((lanes[j] + lanes[j + 4]) + (lanes[j + 8] + lanes[j + 12])) +
                    ((lanes[j + 16] + lanes[j + 20]) + (lanes[j + 24] + lanes[j + 28]));
}
#endif

#endif
