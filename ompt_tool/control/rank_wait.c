#include "ompt_tool/control/rank_wait.h"

#include "libregul/base/util.h"
#include "libregul/policy/polling.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/ranks.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/process/system_calls.h"

#define POLLS_PER_CLOCK_READ 8
#define CARRIED_SHORT_WAIT_NS (2 * REGUL_MS) /* a carried share has to go home before it can sleep */
#define RECLAIM_AFTER_NS REGUL_MS            /* of polling without sleep, which means a transfer */
#define JOBS_AFTER_NS (10 * REGUL_MS)        /* stopping a job again costs far more than a rank's pinning */
#define CPU_TIME_SPAN_NS (8 * REGUL_MS)      /* the kernel counts other threads' time only at its ticks */
#define CHECK_SPAN_NS (100 * REGUL_MS)
#define NEEDED_SPAN_NS (40 * REGUL_US)
#define SIGNAL_SPAN_NS (10 * REGUL_US) /* for each rank on the node */

/* A wait that has outlasted its spinning. */
struct long_wait {
    struct regul_polling polling;
    struct grant grant;
    bool may_lend; /* of several threads that wait, only one may lend the rank's cores */
    bool lends, told_daemon;
    bool *others_run; /* the process's other threads, which then need the cores */
    int64_t woke_ns, checked_ns;
    int64_t measured_ns, others_cpu_ns;
};

static pthread_t main_thread;
static atomic_bool has_lending_thread;

/* What the last long wait found, between the regions and anywhere else. Only the thread that may lend uses
 * these. */
static bool others_run_between_regions, others_run_elsewhere = true;

void rank_wait_prepare(void)
{
    main_thread = pthread_self();
    claims_set_rank_asleep(CLAIMS_AWAKE); /* this sends the first claim of a rank without regions */
}

static void measure_other_threads(struct long_wait *wait, int64_t now_ns)
{
    int64_t span_ns = now_ns - wait->measured_ns;
    if (span_ns < CPU_TIME_SPAN_NS)
        return;
    int64_t cpu_ns = regul_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (wait->measured_ns)
        *wait->others_run = cpu_ns - wait->others_cpu_ns > span_ns / 4;
    wait->measured_ns = now_ns;
    wait->others_cpu_ns = cpu_ns;
}

/* The daemon still counts the cores that other ranks have taken as this rank's. */
static void set_lending(struct long_wait *wait, bool lends, int64_t now_ns)
{
    if (lends != wait->lends && rank_table.own->state != REGUL_RANK_ENDED)
        ranks_set_state(lends ? REGUL_RANK_LENDS : REGUL_RANK_BUSY);
    wait->lends = lends;
    bool to_jobs = lends && now_ns - wait->polling.began_ns > JOBS_AFTER_NS;
    if (to_jobs || wait->told_daemon)
        claims_set_rank_asleep(to_jobs ? wait->grant.taken_cores : CLAIMS_AWAKE);
    wait->told_daemon = to_jobs;
}

/* A rank without regions has no monitor to do this. */
static void check_others(struct long_wait *wait, int64_t now_ns)
{
    if (now_ns - wait->polling.began_ns < JOBS_AFTER_NS || now_ns - wait->checked_ns < CHECK_SPAN_NS)
        return;
    wait->checked_ns = now_ns;
    regul_rank_table_check(&rank_table);
    claims_poll(now_ns);
}

static void begin_sleep(struct long_wait *wait, int64_t now_ns)
{
    SYSTEM_CALLS_OR_RETURN();
    check_others(wait, now_ns);
    if (!wait->may_lend)
        return;
    measure_other_threads(wait, now_ns);
    set_lending(wait, !*wait->others_run, now_ns);
}

static void reclaim(struct long_wait *wait, int64_t now_ns)
{
    SYSTEM_CALLS_OR_RETURN();
    set_lending(wait, false, now_ns);
}

static void count_time(const struct long_wait *wait, int64_t length_ns)
{
    struct regul_rank_stats *stats = &process.stats->rank;
    if (wait->may_lend && wait->grant.others_compute && !*wait->others_run)
        stats->waited_ns += length_ns;
    if (wait->lends)
        stats->lent_ns += length_ns * wait->grant.own_cores;
}

static bool timed_poll(struct long_wait *wait, regul_poll *poll, void *context)
{
    int64_t cpu_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (poll(context))
        return true;
    regul_polling_add(&wait->polling, regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, regul_now_ns());
    return false;
}

/* Polls once, and then sleeps if it is time to. Returns whether the wait is over. */
static bool take_step(struct long_wait *wait, regul_poll *poll, void *context,
                      struct regul_eventcount *const *event, int64_t now_ns)
{
    ranks_update_grant(&wait->grant);
    int64_t sleep_ns = regul_polling_sleep_ns(&wait->polling, wait->grant.taken_cores > 0, now_ns);
    /* A poll that handles a small message takes no longer than an idle one. So the rank also stays awake
     * while others keep calling rank_wake_waiters. */
    if (!sleep_ns || now_ns - rank_table.memory->needed_before_ns < 2 * NEEDED_SPAN_NS) {
        if (wait->lends && now_ns - wait->woke_ns > RECLAIM_AFTER_NS)
            reclaim(wait, now_ns);
        return timed_poll(wait, poll, context);
    }
    struct regul_eventcount *prepared = *event;
    unsigned signals = regul_eventcount_prepare(prepared);
    if (poll(context))
        return true;
    if (prepared == *event) {
        begin_sleep(wait, now_ns);
        bool woken = regul_eventcount_wait(prepared, signals, sleep_ns);
        regul_polling_wake(&wait->polling, woken, wait->woke_ns = regul_now_ns());
    }
    return false;
}

static void wait_long(regul_poll *poll, void *context, struct regul_eventcount *const *event,
                      int64_t began_ns)
{
    home_move("MPI, and waits there");
    bool between_regions = !self.inside && !self.share && pthread_equal(pthread_self(), main_thread);
    struct long_wait wait = {
        .polling = {began_ns, began_ns},
        .may_lend = !atomic_exchange(&has_lending_thread, true),
        .others_run = between_regions ? &others_run_between_regions : &others_run_elsewhere,
    };
    rank_table.own->long_waits++;
    rank_table.memory->long_waits++;
    bool over = false;
    for (int64_t now_ns = regul_now_ns(), before_ns = began_ns; !over; before_ns = now_ns) {
        bool regulated = !process_stood_down && !system_state.disabled;
        if (!regulated && wait.lends)
            reclaim(&wait, now_ns);
        over = regulated ? take_step(&wait, poll, context, event, now_ns) : poll(context);
        count_time(&wait, (now_ns = regul_now_ns()) - before_ns);
    }
    rank_table.own->long_waits--;
    rank_table.memory->long_waits--;
    if (wait.lends)
        reclaim(&wait, 0);
    if (wait.may_lend)
        has_lending_thread = false;
}

void rank_wait(regul_poll *poll, void *context, struct regul_eventcount *const *event)
{
    int64_t began_ns = 0, short_ns = self.share ? CARRIED_SHORT_WAIT_NS : REGUL_SHORT_WAIT_NS;
    for (unsigned polls = 1; !poll(context); polls++) {
        if (polls % POLLS_PER_CLOCK_READ != 0)
            continue;
        int64_t now_ns = regul_now_ns();
        if (!began_ns) {
            began_ns = now_ns;
            rank_wake_waiters(); /* one of them may have to act before this wait can end */
        } else if (now_ns - began_ns > short_ns && rank_table.own && system_calls_allowed()) {
            wait_long(poll, context, event, began_ns);
            return;
        }
    }
}

void rank_wait_for_message(regul_poll *poll, void *context)
{
    rank_wait(poll, context, &(struct regul_eventcount *){&rank_table.memory->messages});
}

/* It does not know who waits for what, so it wakes all, but not too often. */
void rank_wake_waiters(void)
{
    struct regul_rank_memory *memory = rank_table.memory;
    if (memory->long_waits == 0)
        return;
    int64_t now_ns = regul_now_ns();
    if (now_ns - memory->needed_ns < NEEDED_SPAN_NS / 8)
        return;
    memory->needed_before_ns = atomic_exchange(&memory->needed_ns, now_ns);
    if (now_ns - memory->messages_signalled_ns < SIGNAL_SPAN_NS * rank_table.count)
        return;
    memory->messages_signalled_ns = now_ns;
    regul_eventcount_signal(&memory->messages);
    for (int i = 0; i < rank_table.count; i++)
        regul_eventcount_signal(&memory->ranks[i].arrival);
}
