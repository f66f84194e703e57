/* Ways to ask about the calling thread that a preloaded library cannot redirect. */
#ifndef THREAD_KERNEL_H
#define THREAD_KERNEL_H

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/cases/case.h"

static inline long inline_syscall(long number, long first, long second, long third, long fourth)
{
#if defined __x86_64__
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

static inline clockid_t own_clock(void)
{
    clockid_t clock;
    CHECK(pthread_getcpuclockid(pthread_self(), &clock) == 0);
    return clock;
}

/* The id that the kernel must give the caller. glibc makes the clock's id from the one that it stored when
 * the thread began, so this makes no system call and does not move a carried share. */
static inline pid_t own_id(void)
{
    return ~(own_clock() >> 3);
}

#endif
