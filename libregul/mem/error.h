/* Sets the calling thread's message for regul_mem_error(). */
#pragma once

/* The sentence must be a constant. Returns -code. */
int regul_mem_fail(int code, const char *sentence);

/* Explains why perf_event_open failed, with the given sentence if it lacked permission. Returns -code. */
int regul_mem_refused(int code, const char *permission);

int regul_mem_out_of_memory(void);
