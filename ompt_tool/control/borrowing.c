#include "ompt_tool/control/borrowing.h"

#include "libregul/base/util.h"
#include "libregul/policy/balance.h"
#include "ompt_tool/process/resources.h"
#include "ompt_tool/process/system_calls.h"

/* A step is the time between two barriers, on the rank's own cores. */
#define LEAST_BORROWING_STEP_NS (20 * REGUL_US)
#define LEAST_TURNS_STEP_NS (100 * REGUL_US) /* with shorter ones, turns lose more than borrowing gains */
#define LONG_STEP_NS (3 * REGUL_MS)          /* from here on, turns cost next to nothing */
/* A carried call keeps its cores to its end, so their owner may have to share them for this long. */
#define LONGEST_CARRIED_NS (20 * REGUL_MS)
#define WANTS_CORES_FOR_NS (50 * REGUL_MS) /* after the last call that could use them */

static atomic_bool wanted_cores; /* since the monitor last looked */

static bool suits_turns(const struct region *region)
{
    int64_t call_ns = region->own_cores_ns, step_ns = call_ns / (region->barriers + 1);
    return call_ns == 0 || step_ns > (call_ns > LONGEST_CARRIED_NS ? LEAST_TURNS_STEP_NS : LONG_STEP_NS);
}

static bool could_use_more_cores(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    int64_t call_ns = region->own_cores_ns;
    if (tuner->candidates.cores[regul_tuner_current_level(tuner)] < region->full_cores)
        return false;
    return suits_turns(region) ||
           (call_ns <= LONGEST_CARRIED_NS && call_ns / (region->barriers + 1) >= LEAST_BORROWING_STEP_NS);
}

static void ask_for_cores(int team)
{
    if (!atomic_load_explicit(&wanted_cores, memory_order_relaxed))
        wanted_cores = true;
    if (team > rank_table.own->team)
        ranks_set_team(team);
}

static void confine(struct regulator *regulator, bool confined)
{
    struct borrower *borrower = &regulator->borrower;
    if (confined && !borrower->confined) {
        resources_load_topology();
        borrower->grant.cores = 0; /* so that it is computed again, in the order of that topology */
        process.stats->rank.confined = true;
        system_state.confined = true;
        system_state.contended = false;
    }
    if (confined && ranks_update_grant(&borrower->grant))
        turns_confine(&regulator->team.pins, &borrower->grant.cpus);
    else if (!confined && borrower->confined)
        turns_confine(&regulator->team.pins, NULL);
    borrower->confined = confined;
}

void borrowing_adjust_plan(struct regulator *regulator, const struct region *region, struct plan *plan)
{
    if (region->request == 1 || region->is_interval)
        return;
    plan->confined = ranks_confine(region);
    bool wants_cores = plan->confined && could_use_more_cores(region);
    if (wants_cores)
        ask_for_cores(region->request);
    confine(regulator, plan->confined);
    if (!plan->confined)
        return;
    int cores = MIN(regulator->borrower.grant.cores, region->request);
    bool borrows = wants_cores && cores > region->full_cores, by_turns = !plan->folded;
    if (borrows) {
        *plan = (struct plan){.cores = cores, .fold = plan->fold, .confined = true};
        plan->least_overrun_ns = FIRST_OVERRUN_NS + 4 * region->own_cores_ns;
        by_turns = false;
    }
    plan->elastic = wants_cores && plan->cores >= region->full_cores;
    by_turns |= plan->elastic && suits_turns(region);
    if (plan->fold == REGUL_FOLD_AUTO && (by_turns || borrows))
        plan->fold = by_turns ? REGUL_FOLD_TURNS : REGUL_FOLD_CARRY;
    plan->forced |= by_turns || borrows;
    plan->folded = true;
}

/* Counts the time since the call last got its cores. The caller holds the pins' lock if the call is elastic.
 * Ranks that borrow at the same time shorten the same part of the run, so they divide the saving. */
static void count_borrowing(struct borrower *borrower, int64_t now_ns)
{
    double length_ns = (double)(now_ns - borrower->since_ns);
    int own_cores = borrower->own_cores, cores = MAX(borrower->cores, own_cores);
    double speedup = regul_balance_speedup(borrower->team, own_cores, cores);
    borrower->since_ns = now_ns;
    borrower->own_cores_ns += (int64_t)(length_ns * speedup);
    if (cores == own_cores)
        return;
    struct regul_rank_stats *stats = &process.stats->rank;
    borrower->has_borrowed = true;
    __atomic_fetch_add(&stats->borrowed_ns, (int64_t)length_ns * (cores - own_cores), __ATOMIC_RELAXED);
    __atomic_fetch_add(&stats->saved_ns, (int64_t)(length_ns * (speedup - 1) / MAX(borrower->borrowers, 1)),
                       __ATOMIC_RELAXED);
}

/* Whoever sees a new epoch during an elastic call pins the team anew. */
static void follow(struct regulator *regulator, struct grant *grant)
{
    struct borrower *borrower = &regulator->borrower;
    struct pins *pins = &regulator->team.pins;
    SYSTEM_CALLS_OR_RETURN();
    ranks_update_grant(grant);
    pthread_mutex_lock(&pins->lock);
    if (borrower->elastic && borrower->epoch != grant->epoch) {
        count_borrowing(borrower, regul_now_ns());
        borrower->epoch = grant->epoch;
        borrower->borrowers = grant->borrowers;
        borrower->cores = MIN(grant->cores, borrower->team);
        turns_confine_locked(pins, &grant->cpus, borrower->cores);
    }
    pthread_mutex_unlock(&pins->lock);
}

void borrowing_begin_call(struct regulator *regulator, const struct plan *plan)
{
    struct borrower *borrower = &regulator->borrower;
    const struct region *region = regulator->current.region;
    borrower->team = region->request;
    borrower->own_cores = region->full_cores;
    borrower->cores = plan->cores;
    borrower->borrowers = borrower->grant.borrowers;
    borrower->since_ns = plan->now_ns;
    borrower->own_cores_ns = 0;
    borrower->has_borrowed = false;
    if (!plan->elastic || plan->way != REGUL_WAY_TURNS || !plan->timed)
        return;
    borrower->epoch = borrower->grant.epoch;
    borrower->elastic = true;
    rank_table.own->elastic_calls++; /* before the epoch is read: see regul_rank_table_announce */
    if (borrower->grant.epoch != rank_table.memory->epoch)
        follow(regulator, &(struct grant){0});
}

bool borrowing_end_call(struct regulator *regulator)
{
    struct borrower *borrower = &regulator->borrower;
    struct region *region = regulator->current.region;
    if (borrower->elastic) {
        pthread_mutex_lock(&regulator->team.pins.lock);
        borrower->elastic = false;
        pthread_mutex_unlock(&regulator->team.pins.lock);
        rank_table.own->elastic_calls--;
    }
    if (!borrower->since_ns)
        return false;
    struct caller_state caller = caller_save();
    count_borrowing(borrower, regul_now_ns());
    caller_restore(caller);
    borrower->since_ns = 0;
    int64_t before_ns = region->own_cores_ns ? region->own_cores_ns : borrower->own_cores_ns;
    region->own_cores_ns = MAX((3 * before_ns + borrower->own_cores_ns) / 4, 1);
    return borrower->has_borrowed;
}

void borrowing_follow(void)
{
    static struct grant grant;
    for (struct team *team = all_teams; team; team = team->next)
        if (regulator_of(team)->borrower.elastic)
            follow(regulator_of(team), &grant);
}

void borrowing_tick(int64_t now_ns)
{
    static int64_t wanted_at_ns;
    if (atomic_exchange(&wanted_cores, false) || rank_table.own->elastic_calls > 0 ||
        rank_table.own->long_waits > 0)
        wanted_at_ns = now_ns;
    else if (now_ns - wanted_at_ns > WANTS_CORES_FOR_NS)
        ranks_set_team(0);
}
