#include "ompt_tool/interpose/mpi.h"

#include <string.h>

#include "libregul/base/util.h"
#include "libregul/sys/launcher.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/control/rank_collective.h"
#include "ompt_tool/control/rank_wait.h"
#include "ompt_tool/control/ranks.h"
#include "ompt_tool/interpose/mpi_library.h"
#include "ompt_tool/loader/call_target.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/loader/redirect.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"
#include "ompt_tool/record/mpi.h"

static bool join(void)
{
    return !thread_has_small_stack() && lifecycle_is_regulating() && !process.settings.observe &&
           !process.settings.unbalanced && !system_state.disabled && ranks_join();
}

static int start(int world_rank)
{
    ranks_start();
    rank_wait_prepare();
    if (world_rank != rank_table.own->world_rank)
        rank_collective_stop();
    return rank_table.count;
}

/* The rank takes its part back, since it may go on computing. */
static int finalize(int (*function)(void))
{
    if (!rank_table.own)
        return function();
    int64_t began_ns = regul_now_ns();
    ranks_set_team(0);
    ranks_set_state(REGUL_RANK_LENDS);
    int result = function();
    ranks_set_state(REGUL_RANK_BUSY);
    process.stats->rank.lent_ns += (regul_now_ns() - began_ns) * ranks_own_cores;
    return result;
}

static int world_rank(int node_rank)
{
    const struct regul_rank *rank = &rank_table.memory->ranks[node_rank];
    return rank->state == REGUL_RANK_ABSENT ? -1 : rank->world_rank;
}

static const struct regul_balancer balancer = {
    .join = join,
    .start = start,
    .finalize = finalize,
    .world_rank = world_rank,
    .wait = rank_wait_for_message,
    .wake_waiters = rank_wake_waiters,
    .arrive = rank_collective_arrive,
    .await_arrivals = rank_collective_await,
    .check_arrivals = rank_collective_check,
    .stop_counting = rank_collective_stop,
};

static uintptr_t wrapped; /* the start of the process's first MPI library. No other is wrapped */

static void *wrapper_for(const struct elf_object *library, const char *name)
{
    static const struct regul_wrapper *wrappers;
    if (!wrapped) {
        wrapped = library->start;
        wrappers = mpi_library_load_wrappers(library, record_mpi_recorder(), &balancer);
    }
    return wrapped == library->start ? mpi_library_find_wrapper(wrappers, library, name) : NULL;
}

/* MPI's Fortran bindings and other PMPI tools reach the C functions by the second name, so both are
 * wrapped. */
static void *find_wrapper(const struct elf_object *object, const struct elf_reference *call)
{
    const char *name = call->name + (call->name[0] == 'P');
    if (strncmp(name, "MPI_", 4) != 0)
        return NULL;
    void *target = call_target(object, call);
    if (elf_contains(object, target))
        target = call_target_first(call->name);
    struct elf_object library;
    bool plain = target && elf_find(&library, target) && elf_defines(&library, "PMPI_Init") &&
                 elf_defines(&library, call->name);
    return plain ? wrapper_for(&library, name + 4) : NULL;
}

/* Ranks count their collective calls, so those that a program finds through dlsym must be wrapped too. A
 * recording also needs those that a program or a tool finds by their second name. */
static void *wrap_definition(const struct definition *definition, void *library)
{
    const char *name = definition->name + (definition->name[0] == 'P' && record_mpi_recorder());
    return strncmp(name, "MPI_", 4) == 0 ? wrapper_for(library, name + 4) : NULL;
}

/* Lazy binding would lead the library's calls of its own functions to the wrappers. */
static void bind_own_calls(const struct elf_object *library)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(library, &cursor);) {
        const struct elf_reference *call = &cursor.reference;
        void *target = call->call && strncmp(call->name, "PMPI_", 5) == 0 ? call_target(library, call) : NULL;
        if (target && target != *call->slot)
            elf_rebind(library, call->slot, target);
    }
}

static void redirect_library(const struct elf_object *library)
{
    if (record_mpi_recorder())
        bind_own_calls(library);
    bool redirected = redirect_functions(library, wrap_definition, (void *)library);
    if (wrapped && wrapped != library->start)
        record_mpi_explain("%s is the process's second MPI library, and regul follows only the first.",
                           basename(library->name));
    else if (!redirected)
        record_mpi_explain("regul cannot rewrite the symbols of %s, so it misses calls through dlsym.",
                           basename(library->name));
}

void mpi_redirect(const struct elf_object *object)
{
    if (!loader_has_mpi || !(record_mpi_recorder() || regul_launcher_has_ranks()) ||
        elf_defines(object, "regul_mpi_attach"))
        return;
    system_calls_check_inherited_filter();
    SYSTEM_CALLS_OR_RETURN();
    lifecycle_prepare();
    if (elf_defines(object, "PMPI_Init")) {
        redirect_library(object);
        return;
    }
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *call = &cursor.reference;
        void *wrapper = call->symbol->st_shndx == SHN_UNDEF ? find_wrapper(object, call) : NULL;
        if (wrapper)
            elf_rebind(object, call->slot, wrapper);
    }
}
