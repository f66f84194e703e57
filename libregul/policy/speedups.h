/* What a tuner knows of its region's speedup, for the daemon and for reports. A speedup is relative to the
 * same team folded onto one core, which is not always as fast as a team of one thread. Pure. */
#pragma once

#include "libregul/policy/tuner.h"

struct regul_speedup {
    double value;  /* 0 if unknown */
    bool measured; /* trials have timed both the level and one core. Otherwise it is predicted */
};

/* A level's speedup in the current class. */
struct regul_speedup regul_speedup_now(const struct regul_tuner *tuner, int level);

/* The main class is the one that took the most time, of those with a measured speedup. */

/* A level's speedup in the main class. For the top level it is the median over the whole run. */
struct regul_speedup regul_speedup_usual(const struct regul_tuner *tuner, int level);

/* Takes a measured speedup on that many cores. A little above the cores is noise around linear scaling, and
 * gives the cores. Far above them, the calls on one core were disturbed or were other calls, which gives 0.
 */
double regul_speedup_possible(double measured, double cores);

/* The usual speedup as users are shown it. It is unknown unless it is possible, and was found while the
 * program had its cores to itself. */
struct regul_speedup regul_speedup_shown(const struct regul_tuner *tuner, int level);

/* The number of trials behind the usual speedup. */
int regul_speedup_trials(const struct regul_tuner *tuner);

/* Whether the main class, or classes with over a tenth of the time, differ in level from the current one. */
bool regul_speedup_is_mixed(const struct regul_tuner *tuner);
