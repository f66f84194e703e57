#include "libregul/policy/probe.h"

#include <string.h>

#include "libregul/base/util.h"

#define MIN_ERROR 0.005

/* It divides totals instead of averaging ratios, so that a stall counts with the time that it took. */
static double speed_of(const struct regul_window *window, double *current_total_ns)
{
    double current_ns = 0, trial_ns = 0;
    for (int i = 0; i < window->count; i++) {
        current_ns += window->current_ns[i];
        trial_ns += window->trial_ns[i];
    }
    *current_total_ns = current_ns;
    return current_ns / trial_ns;
}

void regul_probe_record(struct regul_window *window, double current_ns, double trial_ns, int64_t now_ns)
{
    memmove(window->current_ns + 1, window->current_ns, (REGUL_WINDOW - 1) * sizeof(float));
    memmove(window->trial_ns + 1, window->trial_ns, (REGUL_WINDOW - 1) * sizeof(float));
    window->current_ns[0] = (float)MAX(current_ns, 1);
    window->trial_ns[0] = (float)MAX(trial_ns, 1);
    window->count = MIN(window->count + 1, REGUL_WINDOW);
    window->tried_at_ns = now_ns;
    double total_ns;
    window->last_speed = (float)speed_of(window, &total_ns);
}

struct regul_point regul_probe_estimate(const struct regul_window *window, double noise)
{
    int count = window->count;
    if (count == 0)
        return (struct regul_point){0};
    double total_ns, speed = speed_of(window, &total_ns), squares = 0;
    for (int i = 0; i < count; i++) {
        double residual = (window->current_ns[i] - speed * window->trial_ns[i]) / total_ns;
        squares += residual * residual;
    }
    /* A few trials can agree by luck, so the error is at least what the noise would lead to. */
    double seen = count > 1 ? squares * count / (count - 1) : 0;
    double expected = 1.5 * noise * noise / count;
    return (struct regul_point){(float)speed, (float)(__builtin_sqrt(MAX(seen, expected)) + MIN_ERROR)};
}

void regul_probe_rebase(struct regul_window *windows, int levels, int old_current, int new_current,
                        double speed)
{
    const struct regul_window taken = windows[new_current];
    for (int level = 0; level < levels; level++) {
        for (int i = 0; i < windows[level].count; i++)
            windows[level].current_ns[i] /= (float)speed;
        windows[level].last_speed /= (float)speed;
    }
    struct regul_window *left = &windows[old_current];
    *left = taken;
    memcpy(left->current_ns, taken.trial_ns, sizeof left->current_ns);
    memcpy(left->trial_ns, taken.current_ns, sizeof left->trial_ns);
    left->last_speed = taken.last_speed > 0 ? 1 / taken.last_speed : 0;
    windows[new_current] = (struct regul_window){0};
}
