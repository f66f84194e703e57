#include "ompt_tool/arch/cpu.h"

#include <stddef.h>

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "libregul/base/guard.h"

#define HAS_FSGSBASE 2 /* in AT_HWCAP2, from Linux 5.9 */
#define SHADOW_STACK_STATUS 0x5005

bool cpu_has_wrfsbase;

/* libc's wrapper might touch errno through the old or the new thread pointer. */
static long control_cpu(long code, void *address)
{
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"(SYS_arch_prctl), "D"(code), "S"(address)
                     : "rcx", "r11", "memory");
    return result;
}

void cpu_set_thread_pointer_slowly(void *pointer)
{
    control_cpu(ARCH_SET_FS, pointer);
}

void cpu_set_x87(uint16_t control, uint16_t flags)
{
    __asm__ volatile("fnclex; fldcw %0" : : "m"(control) : "memory");
    flags &= control; /* a flag whose exception is not masked would trap */
    if (!flags)
        return;
    struct {
        uint32_t control, status, rest[5];
    } environment;
    __asm__ volatile("fnstenv %0" : "=m"(environment) : : "memory");
    environment.status |= GUARD(carry_float_flags, flags);
    __asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
}

const char *cpu_prepare(void)
{
    /* An emulator may pass on the kernel's AT_HWCAP2 although it lacks the instruction. */
    unsigned a, b, c, d;
    cpu_has_wrfsbase =
        getauxval(AT_HWCAP2) & HAS_FSGSBASE && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & 1;
    uint64_t features = 0;
    control_cpu(SHADOW_STACK_STATUS, &features);
    return features ? "the program runs with a shadow stack" : NULL;
}

bool cpu_is_hybrid(void)
{
    const unsigned hybrid_bit = 1 << 15;
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && d & hybrid_bit;
}

#else

const char *cpu_prepare(void)
{
    return NULL;
}

bool cpu_is_hybrid(void)
{
    return false;
}

#endif
