/* The extremes of floats, and where a value is. Compilers vectorise neither for short runs. */
#ifndef CYOPS_PEAKS_H
#define CYOPS_PEAKS_H

#include <Python.h>
#include <math.h>
#include <stdint.h>

/* `t` is ps or pd. A comparison gives flags, which are 0 if it holds in no lane. */
#if defined(__AVX2__)
#include <immintrin.h>
typedef __m256 cyops_vector_ps;
typedef __m256d cyops_vector_pd;
#define CYOPS_OP(name, t) _mm256_##name##_##t
#define CYOPS_EQUAL(t, a, b) _mm256_movemask_##t(_mm256_cmp_##t(a, b, _CMP_EQ_OQ))
#define CYOPS_UNORDERED(t, a, b) _mm256_movemask_##t(_mm256_cmp_##t(a, b, _CMP_UNORD_Q))
#elif defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
typedef __m128 cyops_vector_ps;
typedef __m128d cyops_vector_pd;
#define CYOPS_OP(name, t) _mm_##name##_##t
#define CYOPS_EQUAL(t, a, b) _mm_movemask_##t(_mm_cmpeq_##t(a, b))
#define CYOPS_UNORDERED(t, a, b) _mm_movemask_##t(_mm_cmpunord_##t(a, b))
#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
typedef float32x4_t cyops_vector_ps;
typedef float64x2_t cyops_vector_pd;
#define CYOPS_NEON_ps(stem) stem##_f32
#define CYOPS_NEON_pd(stem) stem##_f64
#define CYOPS_NEON_loadu(t) CYOPS_NEON_##t(vld1q)
#define CYOPS_NEON_storeu(t) CYOPS_NEON_##t(vst1q)
#define CYOPS_NEON_set1(t) CYOPS_NEON_##t(vdupq_n)
#define CYOPS_NEON_min(t) CYOPS_NEON_##t(vminq)
#define CYOPS_NEON_max(t) CYOPS_NEON_##t(vmaxq)
#define CYOPS_OP(name, t) CYOPS_NEON_##name(t)
#define CYOPS_EQUAL(t, a, b) CYOPS_EQUAL_##t(a, b)
#define CYOPS_EQUAL_ps(a, b) vmaxvq_u32(vceqq_f32(a, b))
#define CYOPS_EQUAL_pd(a, b) vmaxvq_u32(vreinterpretq_u32_u64(vceqq_f64(a, b)))
#define CYOPS_UNORDERED(t, a, b) 0
#define CYOPS_KEEPS_NAN 1 /* in min and max */
#else
typedef float cyops_vector_ps;
typedef double cyops_vector_pd;
#define CYOPS_LONE_loadu(at) (*(at))
#define CYOPS_LONE_storeu(at, a) (*(at) = (a))
#define CYOPS_LONE_set1(a) (a)
#define CYOPS_LONE_min(a, b) ((a) < (b) ? (a) : (b))
#define CYOPS_LONE_max(a, b) ((a) > (b) ? (a) : (b))
#define CYOPS_OP(name, t) CYOPS_LONE_##name
#define CYOPS_EQUAL(t, a, b) ((a) == (b))
#define CYOPS_UNORDERED(t, a, b) isunordered(a, b)
#endif

#ifndef CYOPS_KEEPS_NAN
#define CYOPS_KEEPS_NAN 0
#endif
#define CYOPS_SHORTEST_PEAKED 8 /* values: the most in one vector */

/* Either zero if both are there. NaN if there is one, though with `skips` it may be passed over:
   except on NEON, a pick of NaN and a number gives its second operand.
   The last vectors may overlap. */
#define CYOPS_DEFINE_PEAK(real, t, pick, beats, worst)                                             \
    static inline real cyops_##pick##_##t(const real *values, Py_ssize_t count, int skips) {       \
        enum { LANES = sizeof(cyops_vector_##t) / sizeof(real) };                                  \
        const real *last = values + count - LANES;                                                 \
        cyops_vector_##t a = CYOPS_OP(loadu, t)(values), b = CYOPS_OP(loadu, t)(last);             \
        cyops_vector_##t c = CYOPS_OP(set1, t)(worst), d = c;                                      \
        int nans = CYOPS_UNORDERED(t, a, b);                                                       \
        real lanes[LANES];                                                                         \
        a = CYOPS_OP(pick, t)(a, c), b = CYOPS_OP(pick, t)(b, c);                                  \
        values += LANES - (uintptr_t)values / sizeof(real) % LANES; /* no load straddles lines */  \
        for (; last - values > 3 * LANES; values += 4 * LANES) {                                   \
            cyops_vector_##t w = CYOPS_OP(loadu, t)(values);                                       \
            cyops_vector_##t x = CYOPS_OP(loadu, t)(values + LANES);                               \
            cyops_vector_##t y = CYOPS_OP(loadu, t)(values + 2 * LANES);                           \
            cyops_vector_##t z = CYOPS_OP(loadu, t)(values + 3 * LANES);                           \
            nans |= CYOPS_UNORDERED(t, w, x) | CYOPS_UNORDERED(t, y, z);                           \
            a = CYOPS_OP(pick, t)(w, a), b = CYOPS_OP(pick, t)(x, b);                              \
            c = CYOPS_OP(pick, t)(y, c), d = CYOPS_OP(pick, t)(z, d);                              \
        }                                                                                          \
        for (; values < last; values += LANES) {                                                   \
            cyops_vector_##t x = CYOPS_OP(loadu, t)(values);                                       \
            nans |= CYOPS_UNORDERED(t, x, x);                                                      \
            a = CYOPS_OP(pick, t)(x, a);                                                           \
        }                                                                                          \
        a = CYOPS_OP(pick, t)(a, CYOPS_OP(pick, t)(b, CYOPS_OP(pick, t)(c, d)));                   \
        CYOPS_OP(storeu, t)(lanes, a);                                                             \
        real peak = lanes[0];                                                                      \
        for (int j = 1; j < LANES; j++) {                                                          \
            nans |= CYOPS_KEEPS_NAN && lanes[j] != lanes[j];                                       \
            peak = lanes[j] beats peak ? lanes[j] : peak;                                          \
        }                                                                                          \
        return nans && (CYOPS_KEEPS_NAN || !skips || peak == worst) ? (real)NAN : peak;            \
    }

/* The first place of the largest value, or some place if it is not there. */
#define CYOPS_DEFINE_PLACE(real, t)                                                                \
    static inline Py_ssize_t cyops_place_##t(const real *values, Py_ssize_t count, real value) {   \
        enum { LANES = sizeof(cyops_vector_##t) / sizeof(real) };                                  \
        cyops_vector_##t sought = CYOPS_OP(set1, t)(value);                                        \
        Py_ssize_t at = 0, place = 0;                                                              \
        for (; at + 4 * LANES < count; at += 4 * LANES) {                                          \
            cyops_vector_##t low = CYOPS_OP(max, t)(CYOPS_OP(loadu, t)(values + at),               \
                                                    CYOPS_OP(loadu, t)(values + at + LANES));      \
            cyops_vector_##t high = CYOPS_OP(max, t)(CYOPS_OP(loadu, t)(values + at + 2 * LANES),  \
                                                     CYOPS_OP(loadu, t)(values + at + 3 * LANES)); \
            if (CYOPS_EQUAL(t, CYOPS_OP(max, t)(low, high), sought)) break;                        \
        }                                                                                          \
        while (at + 2 * LANES < count &&                                                           \
               !(CYOPS_EQUAL(t, CYOPS_OP(loadu, t)(values + at), sought) |                         \
                 CYOPS_EQUAL(t, CYOPS_OP(loadu, t)(values + at + LANES), sought)))                 \
            at += 2 * LANES;                                                                       \
        Py_ssize_t next = Py_MIN(at + LANES, count - LANES);                                       \
        at = Py_MIN(at, next);                                                                     \
        at = CYOPS_EQUAL(t, CYOPS_OP(loadu, t)(values + at), sought) ? at : next;                  \
        for (int j = LANES - 1; j >= 0; j--) place = values[at + j] == value ? j : place;          \
        return at + place;                                                                         \
    }

CYOPS_DEFINE_PEAK(float, ps, max, >, -INFINITY)
CYOPS_DEFINE_PEAK(float, ps, min, <, INFINITY)
CYOPS_DEFINE_PEAK(double, pd, max, >, -INFINITY)
CYOPS_DEFINE_PEAK(double, pd, min, <, INFINITY)
CYOPS_DEFINE_PLACE(float, ps)
CYOPS_DEFINE_PLACE(double, pd)

/* Widen a low and the high after it to a value, with one store. A NaN among them stays. */
static inline void cyops_widen_pair(double *pair, double value) {
#ifdef __AVX2__
    __m128d both = _mm_set1_pd(value), old = _mm_loadu_pd(pair);
    _mm_storeu_pd(pair, _mm_blend_pd(_mm_min_pd(both, old), _mm_max_pd(both, old), 2));
#else
    pair[0] = value < pair[0] ? value : pair[0];
    pair[1] = value > pair[1] ? value : pair[1];
#endif
}

/* Add 1 and a value to a count and the total after it, unless `skipna` is all ones and it is NaN.
   Missing values come at random, so a branch would be mispredicted. */
static inline void cyops_add_present(double *pair, double value, uint64_t skipna) {
#ifdef __AVX2__
    __m128d tested = _mm_and_pd(_mm_set1_pd(value), _mm_castsi128_pd(_mm_set1_epi64x(skipna)));
    __m128d terms = _mm_and_pd(_mm_set_pd(value, 1), _mm_cmpord_pd(tested, tested));
    _mm_storeu_pd(pair, _mm_add_pd(_mm_loadu_pd(pair), terms));
#else
    int kept = value == value || !skipna;
    pair[0] += kept;
    pair[1] += kept ? value : 0;
#endif
}

#endif
