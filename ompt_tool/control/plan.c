#include "ompt_tool/control/plan.h"

#include "libregul/base/util.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/loader/loader.h"

/* With more than this between the threads' meetings, turns cost next to nothing and are the safer way. */
#define LONGEST_CARRIED_NS (5 * REGUL_MS)
#define LONGEST_LOOSE_NS REGUL_MS
/* Moving the master there and back takes system calls, which must not come with every short call. */
#define ROAM_AFTER_NS (2 * REGUL_MS)
/* Each worker takes a system call or two, which a large team would feel after every pause. */
#define LARGEST_SCATTERED_TEAM 8

static uint64_t next_random(struct team *team)
{
    uint64_t state = team->shuffle ? team->shuffle : process.shuffle_seed;
    state ^= state << 13;
    state ^= state >> 7;
    return team->shuffle = state ^ state << 17;
}

bool plan_exceeds_allotment(const struct region *region)
{
    return process.machine.allotted && region->full_cores > process.machine.allotted;
}

struct plan plan_make(struct team *team, const struct region *region)
{
    int request = region->request;
    const struct regul_settings *settings = &process.settings;
    struct plan plan = {region->full_cores, settings->fold, false, true, false};
    if (request == 1 || region->exempt || process.disabled || settings->observe)
        return plan;
    int cores = settings->cores;
    if (process.shuffle_seed) {
        uint64_t random = next_random(team) >> 16;
        cores = 1 + (int)(random % 1024 % MIN(request, process.machine.cpus + 1));
        if (plan.fold == REGUL_FOLD_AUTO)
            plan.fold = random >> 10 & 3 ? REGUL_FOLD_CARRY : REGUL_FOLD_TURNS;
    }
    if (plan_exceeds_allotment(region))
        cores = cores ? MIN(cores, process.machine.allotted) : process.machine.allotted;
    if (cores) {
        plan.folded = cores < region->full_cores || (cores < request && plan.fold == REGUL_FOLD_CARRY);
        plan.cores = plan.folded ? cores : plan.cores;
    } else if (!region->beyond_limit) {
        const struct regul_tuner *tuner = &region->tuner;
        plan.cores = tuner->candidates.cores[tuner->level];
        plan.folded = tuner->level < tuner->candidates.levels - 1;
        plan.trial = tuner->step == REGUL_ON_TRIAL;
        plan.forced = false;
    }
    return plan;
}

/* Returns NULL once the call is prepared, or else why it must have real threads. */
static const char *prepare_carry(struct team *team, const struct region *region, const struct plan *plan)
{
    int request = region->request;
    const char *obstacle = compatibility_check_call(team, region);
    if (obstacle)
        return obstacle;
    /* While other regions still use the workers, they stay awake. */
    if (team->pool_request == 0 || (request != team->pool_request && request > team->pool_size))
        team_prime_pool(team, request, WAITS_ASLEEP);
    else if (team->spinning && !team->runtime->spins &&
             (plan->forced || team->lending.claimed < region->full_cores))
        team_prime_pool(team, team->pool_request, WAITS_ASLEEP);
    int size = MIN(request, team->pool_size);
    if (size < 2)
        return "the runtime gives it one thread";
    if (plan->cores > 1)
        turns_release(team);
    turns_survey(team);
    obstacle = carry_prepare(team, size, MIN(plan->cores, size));
    if (obstacle)
        team_new_epoch(team);
    return obstacle;
}

static bool try_carry(struct team *team, struct region *region, const struct plan *plan,
                      struct compatibility compatibility)
{
    int64_t expected_ns = region->tuner.expected_ns;
    const char *obstacle = compatibility.no_carry;
    if (!obstacle && plan->fold == REGUL_FOLD_TURNS) /* only REGUL_SHUFFLE chooses that call by call */
        return false;
    if (!obstacle && plan->fold == REGUL_FOLD_AUTO && !team->runtime->spins) {
        if (expected_ns == 0)
            obstacle = "its calls were not yet known to be short";
        else if (expected_ns > LONGEST_CARRIED_NS * (region->barriers + 1))
            obstacle = "its calls are so long that turns cost no more";
        if (obstacle && plan->trial) /* nothing has stood in the way of a region that stays unfolded */
            return false;
    }
    if (!obstacle && compatibility_defers_carry(region))
        return false;
    if (!obstacle) {
        loader_poll();
        if (process.surveyed_generation != loader_generation)
            return false;
        obstacle = prepare_carry(team, region, plan);
    }
    if (obstacle || region->strikes == 0)
        compatibility_report(region, obstacle ? obstacle : "");
    return !obstacle;
}

enum regul_way plan_choose_way(struct team *team, struct region *region, const struct plan *plan)
{
    if (!plan->folded)
        return REGUL_WAY_PARALLEL;
    if (process.settings.shrink && !(team->call.form & FORM_OMPT))
        return REGUL_WAY_SHRINK;
    struct compatibility compatibility = compatibility_check(team, region);
    if (try_carry(team, region, plan, compatibility))
        return REGUL_WAY_CARRY;
    return compatibility.no_turns || plan->cores >= process.machine.cpus ? REGUL_WAY_PARALLEL
                                                                         : REGUL_WAY_TURNS;
}

void plan_place_master(struct team *team, const struct region *region, const struct plan *plan,
                       enum regul_way way)
{
    if (way == REGUL_WAY_PARALLEL || way == REGUL_WAY_SHRINK) {
        if (region->request == 1)
            return;
        team->unfolded_ns = team->ended_ns;
        turns_set_roaming(team, false);
    } else if (team->pins.bound && team->master &&
               (plan->forced || process.contended || region->tuner.expected_ns > ROAM_AFTER_NS ||
                team->ended_ns - team->unfolded_ns > ROAM_AFTER_NS)) {
        turns_set_roaming(team, true);
    }
}

int plan_claim(const struct team *team, const struct plan *plan)
{
    bool lends = !plan->trial && !team->runtime->spins && !team->pins.refused;
    return plan->folded && !lends ? MAX(plan->cores, team->lending.claimed) : plan->cores;
}

/* Where cores are short, the thread that a spinner waits for may not be running. */
enum waits plan_unfolded_waits(const struct region *region)
{
    if (process.settings.observe || process.disabled || region->exempt)
        return WAITS_USUAL;
    int cores = region->full_cores, granted = process.granted_cores;
    if (process.contended || cores > process.machine.usable || (granted > 0 && cores > granted))
        return WAITS_ASLEEP;
    return process.waiting > 0 ? WAITS_LENDING : WAITS_USUAL;
}

static bool may_scatter(const struct team *team, const struct region *region)
{
    return region->request <= process.machine.cpus && !process.settings.observe && !process.disabled &&
           !region->exempt && !team->pins.bound && !team->runtime->spins && !team->pins.refused;
}

void plan_ready_threads(struct team *team, struct region *region, const struct plan *plan, enum regul_way way,
                        bool rested)
{
    int request = region->request;
    if (way == REGUL_WAY_SHRINK) { /* the workers that are left out would go on spinning */
        if (team->spinning && team->pool_request > plan->cores && team->lending.claimed < region->full_cores)
            team_prime_pool(team, team->pool_request, WAITS_ASLEEP);
        request = plan->cores;
    }
    if (request == 1) { /* such a team leaves the pool as it is */
        team->call.alone = true;
        team->call.sampled = false;
        return;
    }
    bool regrouped = request != team->pool_request || team->call.binding != team->pool_binding;
    bool changed = regrouped || team->pool_size != request || RUNTIME_ASK(team->runtime, omp_get_dynamic);
    changed |= team->regrouped;
    team->regrouped = regrouped;
    bool asleep = team->pins.cores || (request <= LARGEST_SCATTERED_TEAM && (rested || !team->spinning));
    if (way != REGUL_WAY_TURNS || regrouped)
        turns_release(team);
    if (regrouped &&
        team->runtime->binding) /* only the master's place is known until the workers have theirs */
        team->pool_size = 0;
    if (way == REGUL_WAY_TURNS) {
        if (plan->cores > 1)
            regul_topology_load(&process.machine.allowed);
        turns_prepare(team, plan->cores,
                      !plan->forced && plan->cores == 1 && region->tuner.expected_ns < LONGEST_LOOSE_NS &&
                          (process.contended || process.jobs_running > 0));
    }
    team_set_waits(team, way == REGUL_WAY_TURNS ? WAITS_ASLEEP : plan_unfolded_waits(region));
    bool scatters = asleep && team->spinning && !changed && may_scatter(team, region);
    if (scatters)
        turns_scatter(team, request);
    if (changed || scatters || way == REGUL_WAY_TURNS || team->call.sampled || team->carried_last)
        team_new_epoch(team);
    team->pool_request = request;
    team->pool_binding = team->call.binding;
    team->carried_last = false;
}
