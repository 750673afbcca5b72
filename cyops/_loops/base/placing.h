/* After a matmul, the idle threads of BLAS or OpenMP spin on the other CPUs. Linux then wakes a
   worker on the caller's own CPU, where it only gets in the way. So that CPU is barred to the
   worker until it runs. If a system call fails, the worker merely wakes where it would have. */
#ifndef CYOPS_PLACING_H
#define CYOPS_PLACING_H

#ifdef __linux__
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    pid_t thread;
    int barred;
    cpu_set_t allowed;
} cyops_placement;

static inline void cyops_begin_placement(cyops_placement *own) {
    own->thread = (pid_t)syscall(SYS_gettid);
    own->barred = 0;
}

static inline void cyops_keep_off_this_cpu(cyops_placement *sleeper) {
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(sleeper->thread, sizeof(cpu_set_t), &sleeper->allowed))
        return;
    cpu_set_t others = sleeper->allowed;
    CPU_CLR(here, &others);
    sleeper->barred = !sched_setaffinity(sleeper->thread, sizeof(cpu_set_t), &others);
}

static inline void cyops_allow_every_cpu(cyops_placement *own) {
    if (own->barred) sched_setaffinity(0, sizeof(cpu_set_t), &own->allowed);
    own->barred = 0;
}
#else
typedef struct {
    char unused;
} cyops_placement;
#define cyops_begin_placement(own) ((void)0)
#define cyops_keep_off_this_cpu(sleeper) ((void)0)
#define cyops_allow_every_cpu(own) ((void)0)
#endif

#endif
