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

/* The number of trials behind that median. */
int regul_speedup_trials(const struct regul_tuner *tuner);

/* Whether the main class, or classes with over a tenth of the time, differ in level from the current one. */
bool regul_speedup_is_mixed(const struct regul_tuner *tuner);
