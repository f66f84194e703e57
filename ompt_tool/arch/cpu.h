/* All that depends on the processor: the thread pointer, the floating-point mode, stacks and relocations. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* Saves the caller's registers and stack pointer in *from, and resumes the context that to names. */
void cpu_switch(void **from, void *to);

/* Saves the caller as cpu_switch does, calls start(argument) on the stack below top, and resumes the context
 * that it returns. Unlike a switch, this keeps the processor's predictions of returns right. */
void cpu_start(void **from, void *top, void *(*start)(void *), void *argument);

/* The top for a new stack that leaves that many bytes free below an address. */
static inline void *cpu_stack_below(const void *address, uintptr_t gap_bytes)
{
    const uintptr_t alignment = 64;
    return (void *)(((uintptr_t)address - gap_bytes) & -alignment);
}

#define CPU_MIN_ARGUMENTS 6

/* Calls function(first, second, arguments[0], ..., arguments[count - 1]). It reads at least
 * CPU_MIN_ARGUMENTS. */
void cpu_call_with_array(void *function, void *first, void *second, long count, void *const *arguments);

/* Finds out how the thread pointer can be set. Returns NULL, or why stacks cannot be switched. */
const char *cpu_prepare(void);

/* Whether it is an Intel processor with two kinds of core. */
bool cpu_is_hybrid(void);

#if defined(__x86_64__)

#define CPU_CALL_SLOT R_X86_64_JUMP_SLOT
#define CPU_DATA_SLOT R_X86_64_GLOB_DAT
#define CPU_POINTER R_X86_64_64

/* MXCSR, with the x87 control word and then the x87 exception flags above it. */
#define CPU_PLAIN_FP_MODE UINT64_C(0x037f00001f80)
#define CPU_FP_FLAGS UINT64_C(0x3f00000000003f)
#define CPU_LIBOMP_HANDS_ON_FP_MODE true

extern bool cpu_has_wrfsbase;
void cpu_set_thread_pointer_slowly(void *pointer);
void cpu_set_x87(uint16_t control, uint16_t flags);

static inline void *cpu_thread_pointer(void)
{
    void *pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline void cpu_set_thread_pointer(void *pointer)
{
    if (cpu_has_wrfsbase)
        __asm__ volatile("wrfsbase %0" : : "r"(pointer) : "memory");
    else
        cpu_set_thread_pointer_slowly(pointer);
}

static inline uint64_t cpu_fp_mode(void)
{
    uint32_t sse;
    uint16_t control, status;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(sse), "=m"(control), "=a"(status)
                     :
                     : "memory");
    return ((uint64_t)status << 48 & CPU_FP_FLAGS) | (uint64_t)control << 32 | sse;
}

static inline void cpu_change_fp_mode(uint64_t from, uint64_t to)
{
    uint32_t sse = to;
    if (sse != (uint32_t)from)
        __asm__ volatile("ldmxcsr %0" : : "m"(sse) : "memory");
    if (to >> 32 != from >> 32)
        cpu_set_x87(to >> 32, to >> 48);
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

#elif defined(__aarch64__)

#define CPU_CALL_SLOT R_AARCH64_JUMP_SLOT
#define CPU_DATA_SLOT R_AARCH64_GLOB_DAT
#define CPU_POINTER R_AARCH64_ABS64

/* FPSR, with FPCR above it. */
#define CPU_PLAIN_FP_MODE UINT64_C(0)
#define CPU_FP_FLAGS UINT64_C(0xffffffff)
#define CPU_LIBOMP_HANDS_ON_FP_MODE false

static inline void *cpu_thread_pointer(void)
{
    void *pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

static inline void cpu_set_thread_pointer(void *pointer)
{
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

static inline uint64_t cpu_fp_mode(void)
{
    uint64_t status, control;
    __asm__ volatile("mrs %0, fpsr; mrs %1, fpcr" : "=r"(status), "=r"(control) : : "memory");
    return control << 32 | (uint32_t)status;
}

static inline void cpu_change_fp_mode(uint64_t from, uint64_t to)
{
    if ((uint32_t)from != (uint32_t)to)
        __asm__ volatile("msr fpsr, %0" : : "r"(to & UINT32_MAX) : "memory");
    if (from >> 32 != to >> 32)
        __asm__ volatile("msr fpcr, %0" : : "r"(to >> 32) : "memory");
}

static inline void cpu_relax(void)
{
    __asm__ volatile("yield");
}

#else
#error "regul supports x86-64 and AArch64"
#endif
