/* Installs regul's hooks in each object that the program loads. */
#include "libregul/base/guard.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/fit.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/interpose/libc.h"
#include "ompt_tool/interpose/mpi.h"
#include "ompt_tool/interpose/runtime_hooks.h"
#include "ompt_tool/interpose/runtime_sleep.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/redirect.h"

static void on_runtime(struct runtime *runtime, bool may_hook)
{
    static bool libc_tried;
    system_calls_check_inherited_filter();
    SYSTEM_CALLS_OR_RETURN();
    lifecycle_prepare();
    fit_process(true);
    if (!libc_tried && !libc_redirect())
        compatibility_rule_out_carry("regul cannot redirect the functions of libc");
    libc_tried = true;
    GUARD(host_cancellation_in_sleep, runtime_sleep_redirect(runtime));
    if (may_hook)
        runtime_hooks_install(runtime);
}

static void on_object(const struct elf_object *object)
{
    record_redirect(object);
    mpi_redirect(object);
}

const struct loader_callbacks loader_callbacks = {fit_process, on_runtime, on_object};
