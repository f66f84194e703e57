/* Finds where an object's call of another object's function leads. Callers hold the dynamic loader's lock. */
#pragma once

#include "ompt_tool/loader/elf_object.h"

/* Returns NULL if that is not certain. */
void *call_target(const struct elf_object *object, const struct elf_reference *call);

/* The first definition of a name in any loaded object, or NULL. */
void *call_target_first(const char *name);
