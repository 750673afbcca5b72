/* float16 to and from float32, by eights or alone, where the CPU has instructions for that. */
#ifndef CYOPS_HALVES_H
#define CYOPS_HALVES_H

#if defined(__AVX2__)
#include <immintrin.h>
#define CYOPS_CONVERTS_HALVES 1
#define cyops_from_halves(out, in) \
    _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(in))))
#define cyops_to_halves(out, in)       \
    _mm_storeu_si128((__m128i *)(out), \
                     _mm256_cvtps_ph(_mm256_loadu_ps(in), _MM_FROUND_TO_NEAREST_INT))
#define cyops_from_half(half) _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(half)))
#define cyops_to_half(value) \
    (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set1_ps(value), _MM_FROUND_TO_NEAREST_INT))
#else
#define CYOPS_CONVERTS_HALVES 0
#define cyops_from_halves(out, in) ((void)(out))
#define cyops_to_halves(out, in) ((void)(in))
#define cyops_from_half(half) 0
#define cyops_to_half(value) 0
#endif

#endif
