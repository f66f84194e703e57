/* Sets what regul_mem_error() says. */
#ifndef REGUL_MEM_ERROR_H
#define REGUL_MEM_ERROR_H

/* The sentence must be a constant. Returns -code. */
int regul_mem_fail(int code, const char *sentence);

/* Explains a failure of perf_event_open, with the given sentence if a permission is missing. Returns -code.
 */
int regul_mem_refused(int code, const char *permission);

int regul_mem_out_of_memory(void);

#endif
