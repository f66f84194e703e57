#include "ompt_tool/control/claims.h"

#include "libregul/base/util.h"
#include "ompt_tool/control/process.h"

#define REPORT_EVERY_NS (REGUL_SECOND / 2)
#define DESCRIBE_EVERY_NS (20 * REGUL_MS)
#define MEMORY_BOUND_CALL_NS (200 * REGUL_US)

/* Guards the link, the offer and each team's claim. Nothing under it blocks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct regul_offer offer;
static struct regul_claim sent;
static atomic_bool connected;
static atomic_int lent;
static int other_threads_cores;

static bool differs(float a, float b)
{
    return a > 1.05F * b || b > 1.05F * a;
}

static void send_locked(void)
{
    struct regul_claim total = {.serial = true};
    int cores = 0, wanted = 0, full = 0, widest = 1;
    for (const struct team *team = all_teams; team; team = team->next) {
        widest = MAX(widest, team->claim.full_cores);
        if (team->idle && !(team->in_use && team->runtime->spins))
            continue;
        if (team->claim.cores > total.cores)
            total = team->claim;
        cores += team->claim.cores;
        wanted += team->claim.wanted_cores;
        full += team->claim.full_cores;
    }
    int cpus = process.machine.cpus, least = MAX(cores ? 0 : other_threads_cores, 1);
    total.cores = MIN(MAX(cores, least), cpus);
    total.wanted_cores = MIN(MAX(wanted, total.cores), cpus);
    total.full_cores = MIN(MAX(MAX(full, widest), total.wanted_cores), cpus);
    lent = total.full_cores - total.cores;
    if (total.cores != sent.cores || total.wanted_cores != sent.wanted_cores ||
        total.full_cores != sent.full_cores || total.serial != sent.serial ||
        total.memory_bound != sent.memory_bound || differs(total.speedup, sent.speedup) ||
        differs(total.slowdown, sent.slowdown)) {
        sent = total;
        regul_link_claim(&total);
    }
}

void claims_send(void)
{
    struct caller_state caller = caller_save();
    pthread_mutex_lock(&lock);
    send_locked();
    pthread_mutex_unlock(&lock);
    caller_restore(caller);
}

void claims_set_other_threads(int cores)
{
    pthread_mutex_lock(&lock);
    other_threads_cores = cores;
    send_locked();
    pthread_mutex_unlock(&lock);
}

void claims_take_back(struct team *team)
{
    pthread_mutex_lock(&lock);
    team->claim.cores = team->claim.wanted_cores = team->claim.full_cores;
    team->taken_back = true;
    send_locked();
    pthread_mutex_unlock(&lock);
}

static void describe_locked(struct team *team, const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    const struct regul_region_stats *stats = region->stats;
    int claimed = team->lending.claimed, top = tuner->candidates.levels - 1;
    float speedup = (float)regul_tuner_speedup(tuner, top, NULL);
    team->claim = (struct regul_claim){
        .cores = claimed,
        .wanted_cores = stats->reason == REGUL_WHY_LIMIT ? MAX(region->full_cores, claimed) : claimed,
        .full_cores = MAX(MAX(region->full_cores, claimed), team->claim.full_cores),
        .speedup = speedup,
        .memory_bound = speedup > 0.9F && speedup < 0.75F * (float)region->full_cores &&
                        tuner->expected_ns > MEMORY_BOUND_CALL_NS,
        .slowdown = region->slowdown,
    };
    struct regul_curve_point *point = team->claim.curve;
    for (int level = 1; level < top && point < team->claim.curve + REGUL_CURVE_POINTS; level++) {
        float known = (float)regul_tuner_speedup(tuner, level, NULL);
        if (known > 0 && tuner->candidates.cores[level] < region->full_cores)
            *point++ = (struct regul_curve_point){tuner->candidates.cores[level], known};
    }
    send_locked();
}

bool claims_call(struct team *team, const struct region *region, int cores, bool trial, int64_t now_ns)
{
    /* A region that --cores pins needs no proof that its phase will last. */
    int64_t expected_ns =
        process.settings.cores && region->observations == 0 ? REGUL_SECOND : region->tuner.expected_ns;
    if (!regul_lending_call(&team->lending, cores, trial, expected_ns, now_ns) && !team->idle &&
        !team->taken_back)
        return false;
    struct caller_state caller = caller_save();
    pthread_mutex_lock(&lock);
    team->idle = team->taken_back = false;
    team->widest = MAX(team->widest, region->full_cores);
    describe_locked(team, region);
    pthread_mutex_unlock(&lock);
    caller_restore(caller);
    return true;
}

void claims_describe(struct team *team, struct region *region, int64_t now_ns)
{
    if (!connected || now_ns - team->described_at_ns < DESCRIBE_EVERY_NS)
        return;
    team->described_at_ns = now_ns;
    const struct regul_region_stats *stats = region->stats;
    pthread_mutex_lock(&lock);
    describe_locked(team, region);
    if (now_ns - region->reported_at_ns >= REPORT_EVERY_NS || stats->cores != region->reported_cores) {
        struct regul_link_region report = {region->object, stats->offset,  0,
                                           stats->time_ns, stats->speedup, stats->team,
                                           stats->cores,   stats->way,     stats->reason};
        for (int way = 0; way < REGUL_WAY_COUNT; way++)
            report.calls += stats->calls[way];
        regul_link_report(&report);
        region->reported_at_ns = now_ns;
        region->reported_cores = stats->cores;
    }
    pthread_mutex_unlock(&lock);
}

bool claims_poll(int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    regul_link_poll(now_ns, &offer);
    connected = offer.connected;
    process.waiting = offer.waiting;
    process.granted_cores = offer.granted_cores;
    process.jobs_running = offer.jobs_running;
    process.daemon_max_slowdown_percent = offer.max_slowdown_percent;
    pthread_mutex_unlock(&lock);
    return connected;
}

int claims_lent(void)
{
    return lent;
}

void claims_preferred_cpus(cpu_set_t *cpus)
{
    pthread_mutex_lock(&lock);
    *cpus = offer.cpus;
    pthread_mutex_unlock(&lock);
}

void claims_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    regul_link_forget();
    sent = (struct regul_claim){0};
    other_threads_cores = 0;
}
