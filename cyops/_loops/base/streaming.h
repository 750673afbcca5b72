/* Streaming stores write a whole line without reading it first, and leave it out of the cache.
   Other CPUs get plain ones; those of Arm notice by themselves that lines are written whole. */
#ifndef CYOPS_STREAMING_H
#define CYOPS_STREAMING_H

#if defined(__AVX2__)
#include <immintrin.h>
static inline void cyops_stream_line(char *line, const char *source) {
    for (int k = 0; k < 2; k++)
        _mm256_stream_si256((__m256i *)line + k, _mm256_loadu_si256((const __m256i *)source + k));
}
#define cyops_end_streaming() _mm_sfence()
#elif defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
static inline void cyops_stream_line(char *line, const char *source) {
    for (int k = 0; k < 4; k++)
        _mm_stream_si128((__m128i *)line + k, _mm_loadu_si128((const __m128i *)source + k));
}
#define cyops_end_streaming() _mm_sfence()
#else
#include <string.h>
#define cyops_stream_line(line, source) memcpy(line, source, 64)
#define cyops_end_streaming() ((void)0)
#endif

#endif
