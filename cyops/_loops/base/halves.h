/* float16 to and from float32, eight at a time, where the CPU has instructions for that. */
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
#else
#define CYOPS_CONVERTS_HALVES 0
#define cyops_from_halves(out, in) ((void)(out))
#define cyops_to_halves(out, in) ((void)(in))
#endif

#endif
