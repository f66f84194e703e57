/* Follows a cpuset or a mask that is changed from outside while the program runs. Only the monitor may call
 * these, since they use that thread's mask to find the cpuset. */
#pragma once

/* Call it when a new monitor thread starts. */
void cpuset_forget_monitor(void);

/* Lets the monitor, which has inherited a master's mask, run on all of the process's CPUs. */
void cpuset_place_monitor(void);

/* Updates process_machine and the threads' masks if the cpuset or the monitor's mask has changed. */
void cpuset_follow(void);
