/* A carried share that calls syscall(), prctl() or for its CPU time reaches the kernel on another thread.
 * regul answers for the share's own thread where it can, and bars carry once a share has made a call that it
 * cannot vouch for. */
#ifndef REGUL_SYSTEM_CALLS_H
#define REGUL_SYSTEM_CALLS_H

#include "ompt_tool/elf_object.h"

/* Redirects the calls of an object that uses OpenMP. The caller holds the loader's lock. */
void system_calls_watch(const struct elf_object *object);

#endif
