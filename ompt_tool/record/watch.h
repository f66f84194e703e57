/* Redirects an object's calls of OpenMP's waits, of MPI and of the instrumentation hooks to the recorder. */
#ifndef REGUL_TOOL_RECORD_WATCH_H
#define REGUL_TOOL_RECORD_WATCH_H

#include "ompt_tool/loader/elf_object.h"

/* Does nothing unless the run is recorded. The caller holds the dynamic loader's lock. */
void record_watch(const struct elf_object *object);

#endif
