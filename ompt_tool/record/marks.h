/* Functions built with -finstrument-functions. The phases of regul.h are in the same file. */
#ifndef REGUL_TOOL_RECORD_MARKS_H
#define REGUL_TOOL_RECORD_MARKS_H

void record_function_enter(void *function, void *site);
void record_function_exit(void *function, void *site);

#endif
