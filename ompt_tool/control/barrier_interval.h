/* Tunes a long call while it runs. Each interval of INTERVAL_BARRIERS barriers is planned, watched and timed
 * like a call of a region of its own. It is folded by turns, since those can begin and end anywhere. */
#pragma once

#include "ompt_tool/control/gang.h"
#include "ompt_tool/process/process.h"

/* Ends an interval and begins the next, or else adapts to contention. */
void interval_master_at_barrier(struct regulator *regulator);

/* Every thread calls this before it waits at that runtime's barrier. Returns true if it has waited at regul's
 * instead, and so must not. */
static inline bool interval_at_barrier(const struct runtime *runtime)
{
    struct thread_slot *slot = self.slot;
    if (self.share || !self.inside || !slot || slot->team->runtime != runtime ||
        RUNTIME_ASK(runtime, omp_get_level) != 1)
        return false;
    struct team *team = slot->team;
    struct regulator *regulator = regulator_of(team);
    int cores = team->barrier_cores[self.barriers++ / INTERVAL_BARRIERS % 2];
    if (slot == team->pool.slots[0] &&
        ((team->call.barriers = self.barriers) % INTERVAL_BARRIERS == 0 || system_state.contended ||
         regulator->current.contended || gang_is_member(regulator)))
        interval_master_at_barrier(regulator);
    if (self.wait_change != atomic_load_explicit(&team->launch.wait_change, memory_order_relaxed))
        team_apply_wait_change(team);
    return cores &&
           turns_barrier_wait(&team->turns_barrier, RUNTIME_ASK(runtime, omp_get_num_threads), cores);
}

/* The master calls this at the end of a call that had intervals, or whose waits were changed. */
void interval_end_call(struct regulator *regulator, int64_t now_ns);
