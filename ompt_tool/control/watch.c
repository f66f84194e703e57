#include "ompt_tool/control/watch.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/process/process.h"

/* A carried call that has used no CPU time for this long is asleep, and not just waiting for a CPU. */
#define ASLEEP_AFTER_NS (20 * REGUL_MS)

static int64_t cpu_time_ns(const struct watch *watch, const struct team *team)
{
    return regul_clock_ns(team->call.way == REGUL_WAY_CARRY ? watch->master_clock : CLOCK_PROCESS_CPUTIME_ID);
}

/* A call that is late only because other programs have its CPUs does not overrun. While they compete, a
 * pinned team must have had its cores for the whole limit. */
static bool overruns(const struct watch *watch, const struct team *team, int64_t now_ns)
{
    int64_t began_ns = watch->began_ns, limit_ns = watch->overrun_ns;
    int64_t excess_ns = now_ns - (began_ns ? began_ns : watch->seen_since_ns) - limit_ns;
    if (limit_ns == 0 || excess_ns < 0)
        return false;
    int64_t watched_ns = MIN(limit_ns, now_ns - watch->seen_since_ns);
    int64_t due_ns =
        system_state.contended && team->pins.cores ? watched_ns * team->pins.cores : watched_ns / 2;
    return cpu_time_ns(watch, team) - watch->seen_cpu_ns >= due_ns ||
           (team->call.way == REGUL_WAY_CARRY && GUARD(carry_rescue_asleep, excess_ns > ASLEEP_AFTER_NS));
}

/* Gives the call all its cores, unless the user has fixed them. */
static void mark_overrun(struct watch *watch, struct team *team, unsigned state)
{
    const struct call *call = &team->call;
    pthread_mutex_lock(&team->pins.lock);
    if (atomic_compare_exchange_strong(&watch->state, &state, state | CALL_OVERRAN)) {
        if (!call->forced)
            turns_unpin_all_locked(&team->pins);
        else if (call->cores < process_machine.cpus && !team->waiting.spinning && !team->runtime->spins)
            turns_pin_carried_locked(&team->pins, call->cores, team->carry.size);
    }
    pthread_mutex_unlock(&team->pins.lock);
}

/* A new epoch may mean an empty region, which wakes every worker. */
static void count_awake(struct watch *watch, const struct team *team)
{
    unsigned epoch = __atomic_load_n(&team->launch.epoch, __ATOMIC_RELAXED);
    int peak = atomic_exchange(&watch->peak_awake, watch->awake);
    bool all = epoch != watch->seen_epoch || watch->state & CALL_OVERRAN;
    watch->seen_awake = MAX(MAX(peak, watch->awake), all ? team->pool.size : 0);
    watch->seen_epoch = epoch;
}

bool watch_check(struct watch *watch, struct team *team, struct claim *claim, int64_t now_ns)
{
    unsigned state = atomic_load_explicit(&watch->state, memory_order_acquire);
    /* A call claims its cores before it changes the state, and the daemon may preempt the master in between.
     */
    bool idle = claim->idle, resumed = watch->seen_idle && !idle;
    bool moved = resumed || (state | CALL_OVERRAN) != (watch->seen_state | CALL_OVERRAN);
    if (moved) {
        watch->seen_since_ns = now_ns;
        watch->seen_state = state;
        if (state & CALL_FOLDED)
            watch->seen_cpu_ns = cpu_time_ns(watch, team);
    } else if (state & CALL_FOLDED && !(state & CALL_OVERRAN) && overruns(watch, team, now_ns)) {
        watch->overran_at_ns = now_ns;
        mark_overrun(watch, team, state);
        if (!team->call.forced && watch->state & CALL_OVERRAN)
            claims_take_back(claim);
    }
    if (watch->state & CALL_OVERRAN && team->call.way == REGUL_WAY_CARRY)
        GUARD(home_overrun, home_rescue(team));
    count_awake(watch, team);
    bool active = moved || state & CALL_RUNNING;
    /* This also corrects a team that was marked idle just as a call began. */
    if (idle ? state & CALL_RUNNING : !active && now_ns - watch->seen_since_ns >= SERIAL_AFTER_NS) {
        idle = !active;
        claims_set_idle(claim, idle);
    }
    if (idle && !system_state.contended)
        turns_set_master_unbound(&team->pins, false);
    watch->seen_idle = idle;
    return active;
}
