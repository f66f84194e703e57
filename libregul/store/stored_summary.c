#include "libregul/store/stored_summary.h"

#include "libregul/policy/logarithm.h"

#define VERSION 2
#define SLOWDOWN_STEPS 2048 /* for a difference of 1 in the logarithm */
#define DEVIATION_STEPS 200
#define FIRST_MOST_TRIALS 5

_Static_assert(sizeof(union regul_stored_summary) == 24, "the size of a record is released");

static long steps(double value, double steps_in_one, long least, long most)
{
    return (long)MAX(MIN(value * steps_in_one + (value < 0 ? -0.5 : 0.5), most), least);
}

union regul_stored_summary regul_summary_pack(const struct regul_trial_summary *summary)
{
    union regul_stored_summary stored = {
        .second = {.unfolded_ns = summary->unfolded_ns,
                   .noise = (uint8_t)steps(summary->noise, DEVIATION_STEPS, 0, UINT8_MAX),
                   .error = (uint8_t)steps(summary->error, DEVIATION_STEPS, 0, UINT8_MAX),
                   .version = VERSION}};
    for (int i = 0; i < REGUL_SUMMARY_POINTS; i++) {
        stored.second.points[i].cores = (uint16_t)summary->points[i].cores;
        stored.second.points[i].slowdown =
            (int16_t)steps(summary->points[i].slowdown, SLOWDOWN_STEPS, INT16_MIN, INT16_MAX);
    }
    return stored;
}

/* Version 1 numbered the levels from one core up, and each had a quarter fewer cores than the next. Returns 0
 * unless it is a folded level. */
static int first_cores(int level, int team, int cpus)
{
    int widest = team > cpus ? cpus : team * 3 / 4, widest_level = 0;
    for (int cores = widest; cores > 1; cores = cores * 3 / 4)
        widest_level++;
    if (level < 0 || level > widest_level)
        return 0;
    for (; widest_level > level; widest_level--)
        widest = widest * 3 / 4;
    return MAX(widest, 1);
}

static struct regul_trial_summary unpack_first(const union regul_stored_summary *stored, int team, int cpus)
{
    const float *speeds = stored->first.speeds, noise = stored->first.noise;
    int trials = stored->first.trials, cores = first_cores(stored->first.best_level, team, cpus);
    if (!regul_within(noise, 0, 2) || !regul_within(speeds[0], 1e-6, 1e6) ||
        !regul_within(speeds[1], 1e-6, 1e6) || !regul_within(trials, 1, FIRST_MOST_TRIALS) || cores == 0)
        return (struct regul_trial_summary){0};
    return (struct regul_trial_summary){
        .unfolded_ns = stored->first.unfolded_ns,
        .noise = noise,
        .error = noise * (float)__builtin_sqrt(1.5 / trials),
        .points = {{1, (float)-regul_log(speeds[0])}, {cores, (float)-regul_log(speeds[1])}},
    };
}

struct regul_trial_summary regul_summary_unpack(const union regul_stored_summary *stored, int team, int cpus)
{
    if (!regul_within(stored->second.unfolded_ns, 1, 1e15))
        return (struct regul_trial_summary){0};
    if (stored->second.version != VERSION)
        return unpack_first(stored, team, cpus);
    struct regul_trial_summary summary = {.unfolded_ns = stored->second.unfolded_ns,
                                          .noise = (float)stored->second.noise / DEVIATION_STEPS,
                                          .error = (float)stored->second.error / DEVIATION_STEPS};
    for (int i = 0; i < REGUL_SUMMARY_POINTS; i++)
        summary.points[i] = (struct regul_summary_point){
            stored->second.points[i].cores, (float)stored->second.points[i].slowdown / SLOWDOWN_STEPS};
    return summary;
}
