/* Adjusts the calling process's scheduling and limits. */
#pragma once

#include <stdint.h>

/* Asks the kernel to run the calling thread as soon as it wakes. The thread gets real-time priority if that
 * is permitted, but only while it uses less than a tenth of a core, so that flooding it cannot starve the
 * machine. One thread of a process calls this each time round its loop. Children do not inherit it. */
void process_keep_low_latency(void);

/* Lifts the soft limit on open files to the hard one, and returns what it was. */
int64_t process_raise_file_limit(void);
