/* System calls that bypass libc, and the registers of a thread that a signal has interrupted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#ifndef PR_SET_SYSCALL_USER_DISPATCH /* the headers of Linux before 5.11 */
#define PR_SET_SYSCALL_USER_DISPATCH 59
#define PR_SYS_DISPATCH_OFF 0
#define PR_SYS_DISPATCH_ON 1
#define SYSCALL_DISPATCH_FILTER_ALLOW 0
#define SYSCALL_DISPATCH_FILTER_BLOCK 1
#endif

#define CPU_SYSCALL_ARGUMENTS 6
#define CPU_KERNEL_MASK_BYTES 8

/* Takes up to six arguments and returns -errno on failure. It touches no thread-local data, and syscall user
 * dispatch lets it pass. */
#define RAW_SYSCALL(number, ...) cpu_syscall(number, (const long[CPU_SYSCALL_ARGUMENTS]){__VA_ARGS__})

#if defined(__x86_64__)

#define CPU_RED_ZONE_BYTES 128
#define CPU_SYSCALL_BYTES 2
#define CPU_HAS_SYSCALL_DISPATCH true

static inline long cpu_syscall(long number, const long *arguments)
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth),
                       "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

#define CONTEXT_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define CONTEXT_SP(context) ((context)->uc_mcontext.gregs[REG_RSP])
#define CONTEXT_RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])

static inline void context_arguments(const ucontext_t *context, long *arguments)
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (int i = 0; i < CPU_SYSCALL_ARGUMENTS; i++)
        arguments[i] = context->uc_mcontext.gregs[registers[i]];
}

/* Whether the thread's next instruction makes that system call, as when the kernel restarts one. */
static inline bool context_will_call(const ucontext_t *context, long number)
{
    const uint8_t *code = (const uint8_t *)CONTEXT_PC(context);
    return context->uc_mcontext.gregs[REG_RAX] == number && code[0] == 0x0f && code[1] == 0x05;
}

/* Whether the thread has just made a system call, which leaves its return address in rcx. A call that was
 * trapped still has its number in place of a result. */
static inline bool context_has_called(const ucontext_t *context)
{
    const uint8_t *code = (const uint8_t *)CONTEXT_PC(context);
    return context->uc_mcontext.gregs[REG_RCX] == CONTEXT_PC(context) && code[-2] == 0x0f && code[-1] == 0x05;
}

/* Gives a trapped call its result. context_has_called is false afterwards. */
static inline void context_set_result(ucontext_t *context, long result)
{
    CONTEXT_RESULT(context) = result;
    context->uc_mcontext.gregs[REG_RCX] = 0;
}

/* Returns from a signal handler. libc's own way back would be trapped by syscall user dispatch. */
__attribute__((noreturn)) static inline void context_resume(ucontext_t *context)
{
    __asm__ volatile("mov %0, %%rsp; syscall" : : "r"(context), "a"(SYS_rt_sigreturn) : "memory");
    __builtin_unreachable();
}

#elif defined(__aarch64__)

#define CPU_RED_ZONE_BYTES 0
#define CPU_SYSCALL_BYTES 4
#define CPU_HAS_SYSCALL_DISPATCH false

static inline long cpu_syscall(long number, const long *arguments)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

#define CONTEXT_PC(context) ((context)->uc_mcontext.pc)
#define CONTEXT_SP(context) ((context)->uc_mcontext.sp)
#define CONTEXT_RESULT(context) ((context)->uc_mcontext.regs[0])

static inline void context_arguments(const ucontext_t *context, long *arguments)
{
    for (int i = 0; i < CPU_SYSCALL_ARGUMENTS; i++)
        arguments[i] = (long)context->uc_mcontext.regs[i];
}

static inline bool context_will_call(const ucontext_t *context, long number)
{
    const uint32_t svc = 0xd4000001;
    return (long)context->uc_mcontext.regs[8] == number && *(const uint32_t *)CONTEXT_PC(context) == svc;
}

/* Only syscall user dispatch needs the rest, and it is not used on this processor. */
static inline bool context_has_called(const ucontext_t *context)
{
    (void)context;
    return false;
}

static inline void context_set_result(ucontext_t *context, long result)
{
    CONTEXT_RESULT(context) = result;
}

__attribute__((noreturn)) static inline void context_resume(ucontext_t *context)
{
    (void)context;
    __builtin_trap();
}

#endif
