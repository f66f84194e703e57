/* Records functions that were built with -finstrument-functions, and the phases of regul.h. */
#ifndef REGUL_TOOL_RECORD_MARKS_H
#define REGUL_TOOL_RECORD_MARKS_H

void record_function_enter(void *function, void *site);
void record_function_exit(void *function, void *site);

#endif
