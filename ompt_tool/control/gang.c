#include "ompt_tool/control/gang.h"

#include "libregul/base/util.h"
#include "libregul/ipc/cpu_lock.h"
#include "libregul/policy/parameters.h"
#include "libregul/sys/launcher.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/control/tuning.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define POLL_NS (2 * REGUL_MS)
#define HAND_OVER_NS (POLL_NS * 3 / 2) /* a waiting member has polled by then */

/* A process has one set of file locks, so one of its teams is a member at most. */
static struct regul_cpu_lock lock;
static struct regulator *_Atomic owner;

/* Returns false if another program holds the CPUs, and then also reads its progress. */
static bool try_lock(int64_t *progress)
{
    SYSTEM_CALLS_OR_RETURN(true);
    if (process_stood_down || regul_cpu_lock_try(&lock))
        return true;
    *progress = regul_cpu_lock_progress(&lock);
    return false;
}

static void show_progress(struct gang *gang, int64_t now_ns)
{
    gang->shown_at_ns = now_ns;
    SYSTEM_CALLS_OR_RETURN();
    regul_cpu_lock_set_progress(&lock, now_ns);
}

static void take_cpus(struct regulator *regulator)
{
    struct gang *gang = &regulator->gang;
    int64_t began_ns = regul_now_ns(), now_ns = began_ns, moved_at_ns = began_ns;
    for (int64_t progress = 0, seen = 0; !(gang->holds = try_lock(&progress)); seen = progress) {
        if (progress != seen)
            moved_at_ns = now_ns;
        else if (now_ns - moved_at_ns > regul_gang_patience_ns(&gang->policy))
            break;
        thread_sleep(POLL_NS);
        now_ns = regul_now_ns();
    }
    gang->policy.waited_ns += now_ns - began_ns;
    gang->step_began_ns = gang->member_at_ns = now_ns;
    if (gang->holds) {
        show_progress(gang, now_ns);
    } else {
        regul_gang_time_out(&gang->policy, now_ns - moved_at_ns, now_ns);
        gang_leave(regulator);
    }
}

static void release_cpus(struct gang *gang)
{
    gang->holds = false;
    SYSTEM_CALLS_OR_RETURN();
    regul_cpu_lock_release(&lock);
}

/* Returns whether another program is willing too. Ranks wait for each other, so one cannot run while the
 * others pause. */
static bool announce(struct regulator *regulator)
{
    SYSTEM_CALLS_OR_RETURN(false);
    struct regulator *none = NULL;
    return !process_stood_down &&
           (owner == regulator ||
            (!regul_launcher_has_ranks() && atomic_compare_exchange_strong(&owner, &none, regulator))) &&
           regul_cpu_lock_join(&lock, &process_machine.allowed);
}

void gang_leave(struct regulator *regulator)
{
    regulator->gang.policy.willing = regulator->gang.policy.member = regulator->gang.holds = false;
    if (owner != regulator)
        return;
    SYSTEM_CALLS_OR_RETURN();
    regul_cpu_lock_leave(&lock);
    owner = NULL;
}

static void next_quantum(struct regulator *regulator)
{
    struct gang *gang = &regulator->gang;
    if (gang->holds) {
        release_cpus(gang);
        thread_sleep(HAND_OVER_NS);
    }
    take_cpus(regulator);
    if (gang->policy.waited_ns > 0)
        statistics_note_gang(regulator->current.region);
}

/* A call that was folded from its start cannot be unfolded at a barrier. */
static bool may_join(const struct regulator *regulator)
{
    const struct team *team = &regulator->team;
    const struct current_call *current = &regulator->current;
    return system_state.contended && (!team->pins.cores || current->intervals) && !team->runtime->spins &&
           tuning_may_fold(regulator, current->region);
}

/* Returns whether a verdict is due. */
static bool end_step(struct regulator *regulator, int64_t now_ns)
{
    struct gang *gang = &regulator->gang;
    bool member = gang->policy.member;
    int64_t watched_since_ns = member ? 0 : system_state.contended_since_ns;
    int64_t step_ns = now_ns - MAX(MAX(gang->step_began_ns, regulator->current.began_ns), watched_since_ns);
    gang->step_began_ns = now_ns;
    if (member)
        gang->member_at_ns = now_ns;
    if (gang->holds && now_ns - gang->shown_at_ns > POLL_NS)
        show_progress(gang, now_ns);
    return regul_gang_add_step(&gang->policy, step_ns) || !(member || system_state.contended);
}

static bool find_others(struct regulator *regulator, int64_t now_ns)
{
    if (announce(regulator))
        return true;
    if (owner != regulator || !regul_gang_pauses(&regulator->gang.policy, now_ns))
        return false;
    thread_sleep(regul_parameters.time_slice_ns);
    return announce(regulator);
}

void gang_at_barrier(struct regulator *regulator)
{
    struct gang *gang = &regulator->gang;
    struct regul_gang *policy = &gang->policy;
    if (!regulator->current.timed)
        return;
    int64_t now_ns = regul_now_ns();
    if (!end_step(regulator, now_ns))
        return;
    regul_gang_conclude(policy, regulator->team.pins.cores, now_ns);
    if (!policy->willing || !(policy->member || may_join(regulator))) {
        gang_leave(regulator);
        return;
    }
    regul_gang_meet(policy, find_others(regulator, now_ns));
    if (policy->member)
        next_quantum(regulator);
    else if (gang->holds)
        release_cpus(gang);
}

/* A program that has gone on to regions without barriers gets no verdict there. */
void gang_begin_call(struct regulator *regulator)
{
    if (regul_now_ns() - regulator->gang.step_began_ns > regul_parameters.gang_quantum_ns)
        gang_leave(regulator);
    else if (regulator->current.region->barriers > 0)
        take_cpus(regulator);
}

void gang_end_call(struct regulator *regulator)
{
    if (!gang_is_member(regulator))
        gang_leave(regulator);
    else if (regulator->gang.holds)
        release_cpus(&regulator->gang);
}

void gang_after_fork(void)
{
    SYSTEM_CALLS_OR_RETURN();
    regul_cpu_lock_leave(&lock);
    owner = NULL;
}
