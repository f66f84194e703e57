/* The OMPT tool. It regulates, by turns, the regions of LLVM's libomp that do not pass through the wrappers:
 * all of them when the library is only named in OMP_TOOL_LIBRARIES. Only one tool can run, so where the
 * wrappers serve, it yields to any other. */
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/guard.h"
#include "ompt_tool/control/call.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/interpose/wrapper.h"

static struct runtime *runtime;

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned threads, int flags, const void *return_address)
{
    (void)task;
    (void)frame;
    parallel->ptr = NULL;
    if (flags & ompt_parallel_league || !return_address || elf_is_regul(return_address))
        return;
    parallel->ptr = call_begin(runtime, (const char *)return_address - 1, threads, FORM_OMPT);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *return_address)
{
    (void)task;
    (void)flags;
    (void)return_address;
    if (parallel->ptr)
        call_end(parallel->ptr);
}

/* A worker's end comes only with the next fork, and without the region's data. */
static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task,
                             unsigned threads, unsigned number, int flags)
{
    (void)threads;
    (void)number;
    if (!(flags & ompt_task_implicit) || !task)
        return;
    if (endpoint == ompt_scope_begin) {
        struct team *team = parallel ? parallel->ptr : NULL;
        task->ptr = team && !team->call.alone ? team : NULL;
        if (task->ptr)
            team_share_begin(team);
    } else if (task->ptr) {
        team_share_end();
    }
}

/* An active tool costs libomp a fifth more for each region, so none runs where the wrappers see every
 * region. */
static bool wrappers_suffice(void)
{
    const char *list = getenv("OMP_TOOL_LIBRARIES");
    return (!list || !*list) && runtime && runtime->hooked;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    (void)device;
    (void)data;
    runtime = loader_runtime_at((const void *)lookup);
    if (wrappers_suffice()) {
        runtime = NULL;
        return 0;
    }
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    return runtime && set &&
           set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin) == ompt_set_always &&
           set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end) == ompt_set_always &&
           set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task) == ompt_set_always;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

static bool other_tool_is_listed(void)
{
    const char *list = getenv("OMP_TOOL_LIBRARIES");
    for (const char *at = list; at && *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        if (length > 0 && !memmem(at, length, "libregul.so", strlen("libregul.so")))
            return true;
        at += length;
    }
    return false;
}

WRAPPER(ompt_start_tool_result_t *, ompt_start_tool, unsigned omp_version, const char *runtime_version)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    static bool asked_before;
    if (!asked_before && elf_is_regul(dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))) {
        asked_before = true;
        __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
        ompt_start_tool_result_t *other = next ? next(omp_version, runtime_version) : NULL;
        /* With no other tool, libomp starts its race detector for a program built with ThreadSanitizer. */
        bool yields = other || other_tool_is_listed() || dlsym(RTLD_DEFAULT, "__tsan_init");
        dlerror();
        if (GUARD(host_other_tool, yields)) {
            compatibility_note_other_tool();
            return other;
        }
    }
    return runtime ? NULL : &tool;
}
