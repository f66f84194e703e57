#include "libregul/policy/probe.h"

#include <string.h>

#include "libregul/base/util.h"

#define LEAST_ERROR 0.005

/* Totals, and not a mean of ratios: a stall must weigh as much as the time that it took. */
static double speed_of(const struct regul_window *window, double *home_total_ns)
{
    double home_ns = 0, there_ns = 0;
    for (int i = 0; i < window->count; i++) {
        home_ns += window->home_ns[i];
        there_ns += window->there_ns[i];
    }
    *home_total_ns = home_ns;
    return home_ns / there_ns;
}

void regul_probe_record(struct regul_window *window, double home_ns, double there_ns, int64_t now_ns)
{
    memmove(window->home_ns + 1, window->home_ns, (REGUL_WINDOW - 1) * sizeof(float));
    memmove(window->there_ns + 1, window->there_ns, (REGUL_WINDOW - 1) * sizeof(float));
    window->home_ns[0] = (float)MAX(home_ns, 1);
    window->there_ns[0] = (float)MAX(there_ns, 1);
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
        double residual = (window->home_ns[i] - speed * window->there_ns[i]) / total_ns;
        squares += residual * residual;
    }
    /* A few trials can agree by luck, so they count as no steadier than the observations at home. */
    double seen = count > 1 ? squares * count / (count - 1) : 0;
    double expected = 1.5 * noise * noise / count;
    return (struct regul_point){(float)speed, (float)(__builtin_sqrt(MAX(seen, expected)) + LEAST_ERROR)};
}

void regul_probe_rebase(struct regul_window *windows, int rungs, int old_home, int new_home, double speed)
{
    const struct regul_window taken = windows[new_home];
    for (int rung = 0; rung < rungs; rung++) {
        for (int i = 0; i < windows[rung].count; i++)
            windows[rung].home_ns[i] /= (float)speed;
        windows[rung].last_speed /= (float)speed;
    }
    struct regul_window *left = &windows[old_home];
    *left = taken;
    memcpy(left->home_ns, taken.there_ns, sizeof left->home_ns);
    memcpy(left->there_ns, taken.home_ns, sizeof left->there_ns);
    left->last_speed = taken.last_speed > 0 ? 1 / taken.last_speed : 0;
    windows[new_home] = (struct regul_window){0};
}
