#include "ompt_tool/process/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "ompt_tool/arch/cpu.h"

struct process process;
struct regul_machine process_machine;
struct system_state system_state;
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

void process_add_cpus(const cpu_set_t *cpus)
{
    pthread_mutex_lock(&process_lock);
    struct regul_machine machine = process_machine;
    CPU_OR(&machine.allowed, &machine.allowed, cpus);
    if (CPU_COUNT(&machine.allowed) > machine.cpus) {
        struct caller_state caller = caller_save();
        regul_machine_count(&machine);
        process_machine = machine;
        process.stats->usable_cores = machine.usable;
        caller_restore(caller);
    }
    pthread_mutex_unlock(&process_lock);
}
