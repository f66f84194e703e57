#include "ompt_tool/control/withdraw.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/store/decision_cache.h"
#include "libregul/sys/load.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define POLL_NS REGUL_MS

static void unfold_turns(void)
{
    SYSTEM_CALLS_OR_RETURN();
    affinity_restore_all();
    for (struct team *team = all_teams; team; team = team->next) {
        turns_stop(&team->pins);
        if (team->runtime->spin_count) /* libomp's waits belong to each master: see team_forget_pool */
            runtime_set_waits(team->runtime, WAITS_USUAL, 0);
    }
}

/* A master announces a carried call and then checks for standing down, with no fence between the two. The
 * first sleep lasts far longer than any store takes to become visible. */
static void unfold_carry(void)
{
    for (struct team *team = all_teams; team; team = team->next)
        do
            thread_sleep(POLL_NS);
        while (!GUARD(stand_down_carried_calls, home_send_all(team)));
}

static void release_resources(void)
{
    SYSTEM_CALLS_OR_RETURN();
    for (struct team *team = all_teams; team; team = team->next)
        carry_free_carriers(team);
    thread_sleep(POLL_NS); /* the workers return from their signal handlers */
    claims_disconnect();
    regul_load_close();
    regul_decision_cache_close();
}

void withdraw(void)
{
    static atomic_bool begun;
    if (atomic_exchange(&begun, true))
        return;
    system_state.disabled = true;
    system_state.contended = false;
    unfold_turns();
    unfold_carry();
    release_resources();
    signals_stop_wrapping();
}
