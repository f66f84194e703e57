/* Tests whether an event responds to memory traffic. Opening it proves nothing: the kernel accepts any raw
 * code, and a PMU that lacks the event, as in many virtual machines, counts zero. */
#pragma once

/* Counts the event while this thread streams from memory for some milliseconds, on a CPU that has the event's
 * PMU. Returns 0 if it rose, or an error code for regul_counter_error. */
int calib_event_responds(const char *name);
