/* Which of the x86-64 builds the CPU and the system can run. */
#ifndef CYOPS_PROBE_H
#define CYOPS_PROBE_H

#if defined(__x86_64__) || defined(_M_X64)
#ifdef _MSC_VER
#include <intrin.h>
#define cyops_cpuid(leaf, r) __cpuidex((int *)(r), leaf, 0)
#define cyops_saved_registers() ((unsigned)_xgetbv(0))
#else
#include <cpuid.h>
#define cyops_cpuid(leaf, r) __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3])
static inline unsigned cyops_saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

/* Whether register 0 to 3 (eax to edx) of a leaf has all these bits. */
static inline int cyops_cpu_has(unsigned leaf, int which, unsigned bits) {
    unsigned r[4];
    cyops_cpuid(leaf & 0x80000000u, r);
    if (r[0] < leaf) return 0;
    cyops_cpuid(leaf, r);
    return (r[which] & bits) == bits;
}

/* All of x86-64-v3, since MSVC's /arch:AVX2 may use any of it. */
static inline int cyops_has_avx2(void) {
    enum { FMA = 1 << 12, MOVBE = 1 << 22, POPCNT = 1 << 23, OSXSAVE = 1 << 27, AVX = 1 << 28 };
    enum { F16C = 1 << 29, BMI1 = 1 << 3, AVX2 = 1 << 5, BMI2 = 1 << 8, LZCNT = 1 << 5, YMM = 6 };
    return cyops_cpu_has(1, 2, FMA | MOVBE | POPCNT | OSXSAVE | AVX | F16C) &&
           cyops_cpu_has(7, 1, BMI1 | AVX2 | BMI2) && cyops_cpu_has(0x80000001u, 2, LZCNT) &&
           (cyops_saved_registers() & YMM) == YMM;
}

#ifdef __APPLE__
#include <stdio.h>
#include <sys/utsname.h>

/* macOS enables these registers only once a thread has used them, so the CPU cannot be asked.
   Before 12.2, which is Darwin 21.3, a signal corrupts the mask registers. */
static inline int cyops_system_keeps_avx512(void) {
    struct utsname system;
    int major, minor;
    return !uname(&system) && sscanf(system.release, "%d.%d", &major, &minor) == 2 &&
           (major > 21 || (major == 21 && minor >= 3));
}
#else
#define cyops_system_keeps_avx512() ((cyops_saved_registers() & 0xe0) == 0xe0)
#endif

/* And of x86-64-v4: F, DQ, CD, BW and VL. */
static inline int cyops_has_avx512(void) {
    return cyops_has_avx2() && cyops_system_keeps_avx512() &&
           cyops_cpu_has(7, 1, 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31);
}
#else
#define cyops_has_avx2() 0
#define cyops_has_avx512() 0
#endif

#endif
