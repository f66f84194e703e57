/* Redirects an object's calls of OpenMP's waits and of the instrumentation hooks to the recorder. */
#pragma once

#include "ompt_tool/loader/elf_object.h"

/* Does nothing unless the run is recorded. The caller holds the dynamic loader's lock. */
void record_redirect(const struct elf_object *object);
