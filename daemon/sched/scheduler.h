/* The scheduler thread. After every event it decides afresh who gets the cores.
 *
 * When a program lends a core, programs_read stores its lower claim. Then policy_decide gives the core to a
 * job, and jobs_send_order tells that job's supervisor to continue it. */
#pragma once

#include <stdint.h>

/* Only the scheduler thread changes these. Both threads need the state lock. */
extern struct core_totals {
    int capacity;                 /* the cores that other load leaves */
    int program_cores, job_cores; /* those that programs and jobs have been given */
    int lent_cores;               /* those that programs would occupy without regul, but do not */
    int64_t lent_ns;              /* lent_cores, summed over time */
    int64_t recovered_ns;         /* the part of that which jobs used */
} core_totals;

/* Runs until stop_fd can be read or has reached its end. */
void scheduler_run(int listener_fd, int stop_fd);
