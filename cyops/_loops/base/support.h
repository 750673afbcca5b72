/* The few things that Cython cannot say. */
#ifndef CYOPS_SUPPORT_H
#define CYOPS_SUPPORT_H

#include <stdint.h>

#if SIZE_MAX != UINT64_MAX
#error "cyops needs a 64-bit platform"
#endif

typedef char *__restrict cyops_unaliased;

/* gcc 12 fuses a complex multiply-add in spite of -ffp-contract=off, unless kept from it. */
static inline double cyops_unfused(volatile double value) { return value; }

/* A prefetch goes to L2, which keeps about twice as many misses in flight as L1. A near one brings
   a line from there into L1. */
#ifdef _MSC_VER
#include <intrin.h>
#define cyops_usually(x) (x)
#define cyops_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T1)
#define cyops_prefetch_near(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#define cyops_multiply_high(a, b) __umulh(a, b)
#define cyops_bit_length(x) (64 - (int)__lzcnt64(x))
#define cyops_relax() _mm_pause()
#else
#define cyops_usually(x) __builtin_expect(x, 1)
#define cyops_prefetch(p) __builtin_prefetch(p, 0, 2)
#define cyops_prefetch_near(p) __builtin_prefetch(p, 0, 3)
#define cyops_multiply_high(a, b) ((uint64_t)(((unsigned __int128)(a) * (b)) >> 64))
#define cyops_bit_length(x) ((x) ? 64 - __builtin_clzll(x) : 0)
#if defined(__x86_64__)
#define cyops_relax() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cyops_relax() __asm__ volatile("yield")
#else
#define cyops_relax() ((void)0)
#endif
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#define cyops_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#define cyops_has_avx512()                                                      \
    (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && \
     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
#else
#define cyops_has_avx2() 0
#define cyops_has_avx512() 0
#endif

#endif
