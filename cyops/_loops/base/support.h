/* The few things that Cython cannot say. */
#ifndef CYOPS_SUPPORT_H
#define CYOPS_SUPPORT_H

#include <stdint.h>

#if SIZE_MAX != UINT64_MAX
#error "cyops needs a 64-bit platform"
#endif

typedef char *__restrict cyops_unaliased;

/* Where it can, gcc 12 fuses a complex multiply-add in spite of -ffp-contract=off. */
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
#define cyops_unfused(value) (value)
#else
static inline double cyops_unfused(volatile double value) { return value; }
#endif

#ifdef _WIN32
#include <intrin.h>
/* Not lzcnt, which older CPUs take for another instruction. */
static inline int cyops_bit_length(uint64_t x) {
    unsigned long highest;
    return _BitScanReverse64(&highest, x) ? (int)highest + 1 : 0;
}
#else
#define cyops_bit_length(x) ((x) ? 64 - __builtin_clzll(x) : 0)
#endif

/* A prefetch goes to L2, which keeps about twice as many misses in flight as L1. A near one brings
   a line from there into L1. */
#if defined(__GNUC__) || defined(__clang__)
#define cyops_usually(x) __builtin_expect(x, 1)
#define cyops_multiply_high(a, b) ((uint64_t)(((unsigned __int128)(a) * (b)) >> 64))
#define cyops_prefetch(p) __builtin_prefetch(p, 0, 2)
#define cyops_prefetch_near(p) __builtin_prefetch(p, 0, 3)
#if defined(__x86_64__)
#define cyops_relax() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cyops_relax() __asm__ volatile("yield")
#else
#define cyops_relax() ((void)0)
#endif
#else
#define cyops_usually(x) (x)
#define cyops_multiply_high(a, b) __umulh(a, b)
#ifdef _M_ARM64
#define cyops_prefetch(p) __prefetch((const void *)(p))
#define cyops_prefetch_near(p) __prefetch((const void *)(p))
#define cyops_relax() __yield()
#else
#define cyops_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T1)
#define cyops_prefetch_near(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#define cyops_relax() _mm_pause()
#endif
#endif

#endif
