#include "ompt_tool/process/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "ompt_tool/arch/cpu.h"

struct process process;
struct regul_machine process_machine;
struct system_state system_state;
atomic_bool process_stood_down;
pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;

struct caller_state caller_save(void)
{
    struct caller_state state = {cpu_fp_mode(), errno};
    cpu_change_fp_mode(state.fp_mode, CPU_PLAIN_FP_MODE);
    return state;
}

void caller_restore(struct caller_state state)
{
    cpu_change_fp_mode(cpu_fp_mode(), state.fp_mode);
    errno = state.error;
}

void process_note(const char *format, ...)
{
    if (!process.stats || process.stats->note[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(process.stats->note, sizeof process.stats->note, format, arguments);
    va_end(arguments);
}

void process_stand_down(const char *reason)
{
    if (atomic_exchange(&process_stood_down, true) || !process.stats)
        return;
    process.stats->note[0] = '\0';
    process_note("regul stood down, because %s. Later regions of %.32s ran unregulated, and are not counted",
                 reason, program_invocation_short_name);
}
