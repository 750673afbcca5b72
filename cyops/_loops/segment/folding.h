/* Fold 32 lanes into four. With AVX-512, gcc would take them one at a time. */
#ifndef CYOPS_FOLDING_H
#define CYOPS_FOLDING_H

#if defined(__AVX512F__)
#include <immintrin.h>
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
