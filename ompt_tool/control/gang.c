#include "ompt_tool/control/gang.h"

#include "libregul/base/util.h"
#include "libregul/ipc/cpu_lock.h"
#include "libregul/policy/parameters.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/control/tuning.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define POLL_NS (500 * REGUL_US)
#define HAND_OVER_NS (3 * POLL_NS) /* a waiting member has polled by then */
/* The holder may have been stopped, or be waiting for this program. */
#define LONGEST_WAIT_NS REGUL_SECOND

/* A process has one set of file locks, so one of its teams is a member at most. */
static struct regul_descriptor file;
static struct regulator *_Atomic owner;

static bool try_lock(void)
{
    SYSTEM_CALLS_OR_RETURN(true);
    return process_stood_down || regul_cpu_lock_try(&file, &process_machine.allowed);
}

static void take_cpus(struct gang *gang)
{
    int64_t began_ns = regul_now_ns(), now_ns = began_ns;
    for (; !try_lock() && now_ns - began_ns < LONGEST_WAIT_NS; now_ns = regul_now_ns())
        thread_sleep(POLL_NS);
    gang->policy.waited_ns += now_ns - began_ns;
    gang->step_began_ns = now_ns;
    gang->holds = true;
}

static void release_cpus(struct gang *gang)
{
    gang->holds = false;
    SYSTEM_CALLS_OR_RETURN();
    regul_cpu_lock_release(&file);
}

static bool join(struct regulator *regulator)
{
    SYSTEM_CALLS_OR_RETURN(false);
    struct regulator *none = NULL;
    return (owner == regulator || atomic_compare_exchange_strong(&owner, &none, regulator)) &&
           regul_cpu_lock_open(&file);
}

void gang_leave(struct regulator *regulator)
{
    regulator->gang.policy.member = regulator->gang.holds = false;
    if (owner != regulator)
        return;
    SYSTEM_CALLS_OR_RETURN();
    regul_descriptor_close(&file);
    owner = NULL;
}

static void next_turn(struct regulator *regulator)
{
    struct gang *gang = &regulator->gang;
    if (!join(regulator)) {
        gang_leave(regulator);
        return;
    }
    if (gang->holds) {
        release_cpus(gang);
        thread_sleep(HAND_OVER_NS);
    }
    take_cpus(gang);
    if (gang->policy.waited_ns > 0)
        statistics_note_gang(regulator->current.region);
}

void gang_at_barrier(struct regulator *regulator)
{
    struct gang *gang = &regulator->gang;
    const struct current_call *current = &regulator->current;
    int64_t now_ns = regul_now_ns();
    int64_t watched_since_ns = gang->policy.member ? 0 : system_state.contended_since_ns;
    int64_t step_ns = now_ns - MAX(MAX(gang->step_began_ns, current->began_ns), watched_since_ns);
    gang->step_began_ns = now_ns;
    if (!current->timed || regulator->team.pins.cores || regulator->team.runtime->spins ||
        !tuning_may_fold(regulator, current->region))
        return;
    enum regul_gang_action action = regul_gang_add_step(&gang->policy, step_ns, now_ns);
    if (action == REGUL_GANG_NEXT_TURN)
        next_turn(regulator);
    else if (action == REGUL_GANG_LEAVE)
        gang_leave(regulator);
}

/* A program that has gone on to regions without barriers gets no verdict there. */
void gang_begin_call(struct regulator *regulator)
{
    if (regul_now_ns() - regulator->gang.step_began_ns > regul_parameters.gang_turn_ns)
        gang_leave(regulator);
    else if (regulator->current.region->barriers > 0)
        take_cpus(&regulator->gang);
}

void gang_end_call(struct regulator *regulator)
{
    if (regulator->gang.holds)
        release_cpus(&regulator->gang);
}

void gang_after_fork(void)
{
    SYSTEM_CALLS_OR_RETURN();
    regul_descriptor_close(&file);
    owner = NULL;
}
