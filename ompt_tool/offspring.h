/* A new thread or program inherits its maker's CPUs for good, so a pinned share must not pass on regul's
 * choice. The calls that make them are redirected only in a process that has an OpenMP runtime. */
#ifndef REGUL_OFFSPRING_H
#define REGUL_OFFSPRING_H

#include "ompt_tool/elf_object.h"

/* Redirects an object's calls. The caller holds the loader's lock. */
void offspring_watch(const struct elf_object *object);

#endif
