/* Follows a cpuset or a mask that is changed from outside while the program runs. Only the
 * monitor may call it, since it uses that thread's mask to find the cpuset. */
#pragma once

/* The first spreads the monitor, which has inherited a master's mask, over the process's CPUs. */
void cpuset_place_monitor(void);
void cpuset_follow(void);

void cpuset_forget_monitor(void);
