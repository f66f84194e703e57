#include "ompt_tool/process/system_calls.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/sys/proc.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/debugger.h"

#define DRAIN_POLLS 1000 /* of a millisecond each. The caller may have interrupted a scope of its own */

atomic_bool system_calls_forbidden;

static atomic_int open_scopes;
static bool has_inherited_filter;

bool system_calls_allowed(void)
{
    if (system_calls_forbidden)
        return false;
    if (has_inherited_filter || GUARD(sandbox_inline_filter, RAW_SYSCALL(SYS_prctl, PR_GET_SECCOMP) <= 0))
        return true;
    process_stand_down(INSTALLED_A_FILTER);
    return false;
}

/* The count rises before the flag is read, since system_calls_forbid does the two in the other order. */
struct system_call_scope system_calls_begin(void)
{
    struct system_call_scope scope = {.caller = caller_save()};
    GUARD(host_cancellation, pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &scope.cancel_state));
    open_scopes++;
    scope.allowed = system_calls_allowed();
    return scope;
}

void system_calls_end(const struct system_call_scope *scope)
{
    open_scopes--;
    pthread_setcancelstate(scope->cancel_state, NULL);
    caller_restore(scope->caller);
}

void system_calls_forbid(void)
{
    if (atomic_exchange(&system_calls_forbidden, true))
        return;
    for (int polls = 0; polls < DRAIN_POLLS && open_scopes > 0; polls++)
        RAW_SYSCALL(SYS_nanosleep, (long)&(struct timespec){0, REGUL_MS});
}

/* A debugger would take the child for a thread, and Valgrind would complain of its arguments. */
bool system_calls_are_safe(void (*probe)(void))
{
    SYSTEM_CALLS_OR_RETURN(false);
    return !has_inherited_filter || debugger_is_present() || filter_probe_survives(probe);
}

static void leave_note(void)
{
    process.stats = regul_stats_open();
    process_stand_down("a seccomp filter that the program inherited forbids system calls that regul needs");
}

/* A program without root needs prctl to install a filter. The search ends at the runtime, since the objects
 * after it have only just been loaded. */
static int find_filter_installer(struct dl_phdr_info *info, size_t size, void *found)
{
    (void)size;
    struct elf_object object;
    elf_open(&object, info);
    if (elf_is_regul(info->dlpi_phdr))
        return 0;
    return elf_defines(&object, "GOMP_parallel") || (*(bool *)found = elf_imports(&object, "prctl"));
}

/* If the runtime comes with a plugin, the program may have installed a filter by then, which may well forbid
 * the probe's child. Linux counts the filters from version 5.9 on. */
static bool may_be_own_filter(void)
{
    bool can_install = false;
    if (loader_generation > 0)
        elf_each_object(find_filter_installer, &can_install);
    if (!can_install)
        return false;
    pid_t parent = (pid_t)regul_proc_status(0, "PPid");
    return parent <= 0 || regul_proc_status(parent, "Seccomp") != SECCOMP_MODE_FILTER ||
           regul_proc_status(parent, "Seccomp_filters") < regul_proc_status(0, "Seccomp_filters");
}

void system_calls_check_inherited_filter(void)
{
    static bool checked;
    if (checked || system_calls_forbidden)
        return;
    checked = has_inherited_filter = true; /* so that the scope itself makes no call */
    SYSTEM_CALLS_OR_RETURN();
    has_inherited_filter = regul_proc_status(0, "Seccomp") == SECCOMP_MODE_FILTER;
    bool own = has_inherited_filter && GUARD(sandbox_before_plugin, may_be_own_filter());
    if (!own && GUARD(sandbox_inherited_filter, system_calls_are_safe(filter_probe_regulating)))
        return;
    if (!own)
        filter_probe_survives(leave_note);
    process_stood_down = system_calls_forbidden = true;
}

void system_calls_after_fork(void)
{
    open_scopes = 0;
}
