/* Records functions that were built with -finstrument-functions, and the phases of regul.h. */
#pragma once

void record_function_enter(void *function, void *site);
void record_function_exit(void *function, void *site);
