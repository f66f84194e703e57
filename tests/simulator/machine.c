#include "tests/simulator/machine.h"

#include <math.h>

#include "libregul/base/util.h"

/* Measured with empty regions of libgomp, on a virtual machine with two cores. A fork and a barrier are
 * assumed to grow with the logarithm of the cores, and the others with the number of threads. */
#define FORK_NS 2200
#define BARRIER_NS 1000
#define WAKE_NS 8000        /* until a sleeping thread runs */
#define CARRIED_SHARE_NS 80 /* from one barrier to the next */
#define TURN_NS 3400        /* the same for a thread that takes turns. Half of it falls on the waker */
#define PIN_SLEEPING_NS 2300
#define PIN_RUNNING_NS 6200

/* Defaults of libgomp, Linux and regul. */
#define SPIN_NS 3e6
#define TIME_SLICE_NS 4e6
#define MIGRATION_NS 5e5 /* a core that is idle for less takes no thread from another */
#define QUOTA_PERIOD_NS 1e8
#define MONITOR_DELAY_NS 1e6

/* Assumed. */
#define SLOW_CORE 0.6
#define SIBLING 0.62         /* the speed of each of a core's two busy CPUs */
#define BESIDE_SPINNING 0.85 /* and of one whose sibling spins */
#define REMOTE_MEMORY 1.5
#define CHUNKS_PER_SHARE 16
#define WANDER_NS 2e7
#define SHORTEST_STALL_NS 1e5
#define LONGEST_STALL_NS 5e7

double timeline_uniform(struct timeline *timeline)
{
    timeline->random = timeline->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ((double)(timeline->random >> 11) + 0.5) / 0x1p53;
}

/* A logistic distribution with a deviation of 1. */
static double deviate(struct timeline *timeline)
{
    double uniform = timeline_uniform(timeline);
    return log(uniform / (1 - uniform)) * sqrt(3) / M_PI;
}

static int rounds_on(const struct machine *machine, int cores)
{
    return (machine_team(machine) + cores - 1) / cores;
}

/* A fold takes fast cores first, then slow ones, and then SMT siblings. */
static double compute_ns(const struct machine *machine, const struct region *region, enum regul_way way,
                         int cores)
{
    int whole = machine->cpus / (machine->smt ? 2 : 1), used = MIN(cores, whole), siblings = cores - used;
    double slow = fmax(used - whole * (1 - machine->slow), 0);
    double total_speed = used - slow * (1 - SLOW_CORE) + siblings * (2 * SIBLING - 1);
    double least_speed = (slow > 0 ? SLOW_CORE : 1) * (siblings ? SIBLING : 1);
    double share_ns = region->work_ns * (1 - region->serial) / machine_team(machine);
    double balanced_ns = share_ns * machine_team(machine) / total_speed;
    double rounds_ns = share_ns * rounds_on(machine, cores) / least_speed;
    if (region->dynamic)
        return balanced_ns + (cores > 1) * share_ns / CHUNKS_PER_SHARE;
    /* Over many time slices, the kernel evens out some of the threads' progress. */
    return way != REGUL_WAY_CARRY && cores < machine_team(machine) &&
                   share_ns / (region->barriers + 1) > TIME_SLICE_NS
               ? (rounds_ns + balanced_ns) / 2
               : rounds_ns;
}

/* Each node has an equal part of the data and of the cores, and the one with the fewest cores ends last. */
static double memory_ns(const struct machine *machine, const struct region *region, int cores)
{
    int nodes = MAX(machine->nodes, 1), on_a_node = cores / nodes;
    if (region->saturation <= 0)
        return 0;
    if (on_a_node == 0)
        return region->work_ns / fmin(cores, region->saturation) * REMOTE_MEMORY;
    return region->work_ns / nodes / fmin(on_a_node, region->saturation / nodes) *
           (1 + region->overload * fmax(log2(cores / region->saturation), 0));
}

static double wake_ns(int threads)
{
    return WAKE_NS + threads * (TURN_NS / 2.0);
}

static bool waits_asleep(const struct machine *machine)
{
    return machine->competitors > 0 || (machine->quota > 0 && machine->quota < machine->cpus);
}

static double synchronize_ns(const struct machine *machine, const struct region *region, enum regul_way way,
                             int cores)
{
    int phases = region->barriers + 1, rounds = rounds_on(machine, cores);
    if (way == REGUL_WAY_TURNS || (way == REGUL_WAY_PARALLEL && rounds > 1))
        return phases * (rounds * (TURN_NS / 2.0) + wake_ns(machine_team(machine)));
    double meeting_ns = waits_asleep(machine) && cores > 1
                            ? phases * wake_ns(cores)
                            : (FORK_NS + region->barriers * BARRIER_NS) * log2(cores);
    return meeting_ns + (way == REGUL_WAY_CARRY ? phases * rounds * CARRIED_SHARE_NS : 0);
}

double machine_call_ns(const struct machine *machine, const struct region *region, enum regul_way way,
                       int cores)
{
    return fmax(compute_ns(machine, region, way, cores), memory_ns(machine, region, cores)) +
           region->work_ns * (region->serial + region->sharing * (cores - 1)) +
           synchronize_ns(machine, region, way, cores);
}

double timeline_set_up(struct timeline *timeline, enum regul_way way, int cores)
{
    int team = machine_team(&timeline->machine);
    bool spinning = timeline->now_ns < timeline->spin_ends_ns;
    double set_up_ns = 0;
    if (way == timeline->way && cores == timeline->cores)
        return 0;
    if (way == REGUL_WAY_TURNS || timeline->way == REGUL_WAY_TURNS)
        set_up_ns += team * (spinning ? PIN_RUNNING_NS : PIN_SLEEPING_NS);
    if (way == REGUL_WAY_PARALLEL && !spinning && !waits_asleep(&timeline->machine))
        set_up_ns += wake_ns(team);
    if (way != REGUL_WAY_CARRY) {
        timeline->carriers = 0;
    } else if (cores > MAX(timeline->carriers, 1)) { /* workers go to sleep, and new carriers get a signal */
        set_up_ns += spinning * wake_ns(1) + wake_ns(2 * (cores - timeline->carriers));
        timeline->carriers = cores;
        timeline->spin_ends_ns = 0;
    }
    timeline->way = way;
    timeline->cores = cores;
    timeline->now_ns += set_up_ns;
    return set_up_ns;
}

/* The competitors have their CPUs in every other time slice. A team that needs those CPUs then waits for
 * the slice to end, unless its cores are idle for long enough to take over the displaced threads. */
static double beside_competitors_ns(const struct timeline *timeline, const struct region *region,
                                    double alone_ns)
{
    const struct machine *machine = &timeline->machine;
    int free_cores = machine->cpus - machine->competitors;
    if (timeline->cores <= free_cores)
        return alone_ns;
    double displaced_speed =
        alone_ns / (region->barriers + 1) < MIGRATION_NS
            ? 0
            : fmin(alone_ns / machine_call_ns(machine, region, REGUL_WAY_TURNS, free_cores), 1);
    double at_ns = timeline->now_ns;
    for (double left_ns = alone_ns; left_ns > 1;) {
        int64_t slice = (int64_t)(at_ns / TIME_SLICE_NS);
        double speed = slice % 2 ? displaced_speed : 1, rest_ns = (double)(slice + 1) * TIME_SLICE_NS - at_ns;
        double span_ns = speed * rest_ns > left_ns ? left_ns / speed : rest_ns;
        left_ns -= speed * span_ns;
        at_ns += span_ns;
    }
    return fmax(at_ns - timeline->now_ns, alone_ns);
}

/* A team that has used up its quota stops until the period ends. */
static double throttled_ns(struct timeline *timeline, double call_ns)
{
    double allowed_ns = timeline->machine.quota * QUOTA_PERIOD_NS, at_ns = timeline->now_ns;
    if (allowed_ns <= 0)
        return call_ns;
    for (double left_ns = call_ns; left_ns > 0;) {
        if (at_ns >= timeline->period_ends_ns || timeline->period_used_ns >= allowed_ns - 1) {
            at_ns = fmax(at_ns, timeline->period_ends_ns);
            timeline->period_ends_ns = at_ns + QUOTA_PERIOD_NS;
            timeline->period_used_ns = 0;
        }
        double span_ns = fmin(fmin(left_ns, timeline->period_ends_ns - at_ns),
                              (allowed_ns - timeline->period_used_ns) / timeline->cores);
        timeline->period_used_ns += span_ns * timeline->cores;
        left_ns -= span_ns;
        at_ns += span_ns;
    }
    return at_ns - timeline->now_ns;
}

static double noise_factor(struct timeline *timeline)
{
    double noise = timeline->machine.noise;
    if (noise <= 0)
        return 1;
    if (timeline->now_ns - timeline->wandered_at_ns > WANDER_NS / 20) {
        double kept = exp((timeline->wandered_at_ns - timeline->now_ns) / WANDER_NS);
        timeline->wander = kept * timeline->wander + sqrt(1 - kept * kept) * deviate(timeline);
        timeline->wandered_at_ns = timeline->now_ns;
    }
    return exp(noise * (deviate(timeline) + timeline->wander / 2));
}

/* The lengths have a Pareto distribution. */
static double stalls_ns(struct timeline *timeline, double call_ns)
{
    double total_ns = 0;
    while (timeline->machine.stalls > 0 && timeline->next_stall_ns < timeline->now_ns + call_ns) {
        total_ns += fmin(SHORTEST_STALL_NS / pow(timeline_uniform(timeline), 1 / 1.3), LONGEST_STALL_NS);
        timeline->next_stall_ns = fmax(timeline->next_stall_ns, timeline->now_ns) -
                                  log(timeline_uniform(timeline)) * 1e9 / timeline->machine.stalls;
    }
    return total_ns;
}

struct call_time timeline_run(struct timeline *timeline, const struct region *region, double overrun_ns)
{
    const struct machine *machine = &timeline->machine;
    bool folded = timeline->way != REGUL_WAY_PARALLEL, spinning = timeline->now_ns < timeline->spin_ends_ns;
    double call_ns = machine_call_ns(machine, region, timeline->way, timeline->cores),
           factor = noise_factor(timeline);
    if (timeline->way == REGUL_WAY_CARRY && spinning && machine->smt)
        call_ns += fmin(call_ns, timeline->spin_ends_ns - timeline->now_ns) * (1 / BESIDE_SPINNING - 1);
    double stall_ns = stalls_ns(timeline, call_ns);
    double done = fmax(overrun_ns + MONITOR_DELAY_NS - stall_ns, 0) / (call_ns * factor);
    bool overran = folded && overrun_ns > 0 && done < 1;
    if (overran) {
        call_ns =
            done * call_ns + (1 - done) * machine_call_ns(machine, region, REGUL_WAY_PARALLEL, machine->cpus);
        call_ns += timeline_set_up(timeline, REGUL_WAY_PARALLEL, machine->cpus);
    }
    call_ns = throttled_ns(timeline, beside_competitors_ns(timeline, region, call_ns));
    struct call_time time = {call_ns * factor + stall_ns, call_ns, overran};
    timeline->now_ns += time.seen_ns;
    if (timeline->way != REGUL_WAY_CARRY)
        timeline->spin_ends_ns =
            timeline->way == REGUL_WAY_PARALLEL && !waits_asleep(machine) ? timeline->now_ns + SPIN_NS : 0;
    return time;
}
