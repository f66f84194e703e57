#include "ompt_tool/control/claims.h"

#include "libregul/base/util.h"
#include "libregul/policy/speedups.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/process/system_calls.h"

#define REPORT_EVERY_NS (REGUL_SECOND / 2)
#define DESCRIBE_EVERY_NS (20 * REGUL_MS)
#define USAGE_REPORTS_PER_AGE 16
#define MEMORY_BOUND_CALL_NS (200 * REGUL_US)

struct daemon_offer daemon_offer;

/* Guards the link, the variables below and each claim's message. Nothing under it blocks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct claim *all_claims;
static struct regul_offer offer;
static struct regul_claim sent;
static atomic_bool connected;
static int lent_cores;
static int64_t lent_ns, lent_counted_at_ns;
static int other_threads_cores, cores_while_asleep = CLAIMS_AWAKE;

void claims_add(struct claim *claim, const struct team *team)
{
    claim->team = team;
    pthread_mutex_lock(&lock);
    claim->next = all_claims;
    all_claims = claim;
    pthread_mutex_unlock(&lock);
}

static bool differs(float a, float b)
{
    return a > 1.05F * b || b > 1.05F * a;
}

static void count_lent_time_locked(int64_t now_ns)
{
    if (offer.waiting > 0 || offer.jobs_running > 0)
        lent_ns += lent_cores * MAX(now_ns - lent_counted_at_ns, 0);
    lent_counted_at_ns = now_ns;
}

static void send_locked(void)
{
    struct regul_claim total = {.serial = true};
    int cores = 0, wanted = 0, full = 0, widest = 1;
    for (const struct claim *claim = all_claims; claim; claim = claim->next) {
        widest = MAX(widest, claim->message.full_cores);
        if (claim->idle && !(claim->team->in_use && claim->team->runtime->spins))
            continue;
        if (claim->message.cores > total.cores)
            total = claim->message;
        cores += claim->message.cores;
        wanted += claim->message.wanted_cores;
        full += claim->message.full_cores;
    }
    if (cores_while_asleep != CLAIMS_AWAKE) {
        cores = wanted = cores_while_asleep;
        total = (struct regul_claim){.serial = cores <= 1, .asleep = cores == 0};
    }
    int cpus = process_machine.cpus, least = MAX(cores || total.asleep ? 0 : other_threads_cores, 1);
    total.cores = MIN(MAX(cores, least), cpus);
    total.wanted_cores = MIN(MAX(wanted, total.cores), cpus);
    total.full_cores = MIN(MAX(MAX(full, widest), total.wanted_cores), cpus);
    if (lent_cores != total.full_cores - total.cores)
        count_lent_time_locked(regul_now_ns());
    lent_cores = total.full_cores - total.cores;
    if (total.cores != sent.cores || total.wanted_cores != sent.wanted_cores ||
        total.full_cores != sent.full_cores || total.serial != sent.serial || total.asleep != sent.asleep ||
        total.memory_bound != sent.memory_bound || total.predicted != sent.predicted ||
        differs(total.speedup, sent.speedup) || differs(total.slowdown, sent.slowdown)) {
        sent = total;
        regul_link_claim(&total);
    }
}

void claims_set_idle(struct claim *claim, bool idle)
{
    claim->idle = idle;
    SYSTEM_CALLS_OR_RETURN();
    pthread_mutex_lock(&lock);
    send_locked();
    pthread_mutex_unlock(&lock);
}

void claims_set_other_threads(int cores)
{
    pthread_mutex_lock(&lock);
    other_threads_cores = cores;
    send_locked();
    pthread_mutex_unlock(&lock);
}

void claims_set_rank_asleep(int taken_cores)
{
    SYSTEM_CALLS_OR_RETURN();
    pthread_mutex_lock(&lock);
    cores_while_asleep = taken_cores;
    send_locked();
    pthread_mutex_unlock(&lock);
}

void claims_take_back(struct claim *claim)
{
    pthread_mutex_lock(&lock);
    claim->message.cores = claim->message.wanted_cores = claim->message.full_cores;
    claim->taken_back = true;
    send_locked();
    pthread_mutex_unlock(&lock);
}

/* If there are too many folded levels, the points are spread evenly over them. */
static void describe_curve(struct regul_curve_point *curve, const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    int widest = regul_candidates_find(&tuner->candidates, region->full_cores - 1),
        points = MIN(widest, REGUL_CURVE_POINTS);
    for (int point = 0; point < points; point++) {
        int level = (point + 1) * widest / points;
        float speedup = (float)regul_speedup_now(tuner, level).value;
        curve[point] = (struct regul_curve_point){speedup > 0 ? tuner->candidates.cores[level] : 0, speedup};
    }
}

static void describe_locked(struct claim *claim, const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    struct regul_speedup known = regul_speedup_now(tuner, regul_top_level(&tuner->candidates));
    int claimed = claim->lending.claimed;
    float speedup = (float)known.value;
    claim->message = (struct regul_claim){
        .cores = claimed,
        .wanted_cores = region->limited ? MAX(region->full_cores, claimed) : claimed,
        .full_cores = MAX(MAX(region->full_cores, claimed), claim->message.full_cores),
        .speedup = speedup,
        .predicted = speedup > 0 && !known.measured,
        .memory_bound = speedup > 0.9F && speedup < 0.75F * (float)region->full_cores &&
                        tuner->expected_ns > MEMORY_BOUND_CALL_NS,
        .slowdown = region->slowdown,
    };
    describe_curve(claim->message.curve, region);
    send_locked();
}

bool claims_request(struct claim *claim, const struct region *region, int cores, bool trial, int64_t now_ns)
{
    /* Only --cores and the decision cache fold a region that has not been observed. */
    struct regul_lending_call call = {(uintptr_t)region, cores, trial, region->tuner.expected_ns,
                                      .remembered = region->observations == 0 && cores < region->full_cores};
    if (!regul_lending_update(&claim->lending, call, now_ns) && !claim->idle && !claim->taken_back)
        return false;
    SYSTEM_CALLS_OR_RETURN(false);
    pthread_mutex_lock(&lock);
    claim->idle = claim->taken_back = false;
    claim->widest = MAX(claim->widest, region->full_cores);
    describe_locked(claim, region);
    pthread_mutex_unlock(&lock);
    return true;
}

/* What has not been sent when the process ends is lost, so a young process sends more often. */
static void send_usage_locked(struct claim *claim, int64_t now_ns)
{
    if (!claim->usage_began_ns)
        claim->usage_began_ns = now_ns;
    int64_t every_ns = MIN((now_ns - claim->usage_began_ns) / USAGE_REPORTS_PER_AGE, REPORT_EVERY_NS);
    if (now_ns - claim->usage_sent_ns >= every_ns && regul_link_send_usage(&claim->usage)) {
        claim->usage = (struct regul_link_usage){0};
        claim->usage_sent_ns = now_ns;
    }
}

void claims_describe(struct claim *claim, struct region *region, int64_t now_ns)
{
    if (!connected || now_ns - claim->described_at_ns < DESCRIBE_EVERY_NS)
        return;
    claim->described_at_ns = now_ns;
    const struct regul_region_stats *stats = region->stats;
    pthread_mutex_lock(&lock);
    describe_locked(claim, region);
    send_usage_locked(claim, now_ns);
    if (now_ns - region->reported_at_ns >= REPORT_EVERY_NS || stats->cores != region->reported_cores) {
        struct regul_link_region report = statistics_for_daemon(region);
        regul_link_report(&report);
        region->reported_at_ns = now_ns;
        region->reported_cores = stats->cores;
    }
    pthread_mutex_unlock(&lock);
}

void claims_add_usage(struct claim *claim, struct region *region)
{
    struct regul_link_usage now = statistics_usage(region), *counted = &region->counted;
    claim->usage.saved_ns += now.saved_ns - counted->saved_ns;
    claim->usage.uncompared_ns += now.uncompared_ns - counted->uncompared_ns;
    claim->usage.freed_ns += now.freed_ns - counted->freed_ns;
    *counted = now;
}

bool claims_poll(int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    regul_link_poll(now_ns, &offer);
    connected = offer.connected;
    daemon_offer.awaited = offer.awaited;
    daemon_offer.waiting = offer.waiting;
    daemon_offer.granted_cores = offer.granted_cores;
    daemon_offer.jobs_running = offer.jobs_running;
    daemon_offer.max_slowdown_percent = offer.max_slowdown_percent;
    pthread_mutex_unlock(&lock);
    return connected;
}

int claims_cores(void)
{
    pthread_mutex_lock(&lock);
    int cores = sent.cores;
    pthread_mutex_unlock(&lock);
    return cores;
}

int64_t claims_take_lent_ns(int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    count_lent_time_locked(now_ns);
    int64_t taken_ns = lent_ns;
    lent_ns = 0;
    pthread_mutex_unlock(&lock);
    return taken_ns;
}

void claims_preferred_cpus(cpu_set_t *cpus)
{
    pthread_mutex_lock(&lock);
    *cpus = offer.cpus;
    pthread_mutex_unlock(&lock);
}

void claims_disconnect(void)
{
    SYSTEM_CALLS_OR_RETURN();
    pthread_mutex_lock(&lock);
    regul_link_forget();
    pthread_mutex_unlock(&lock);
}

void claims_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    claims_disconnect();
    all_claims = NULL;
    sent = (struct regul_claim){0};
    other_threads_cores = lent_cores = 0;
    cores_while_asleep = CLAIMS_AWAKE;
}
