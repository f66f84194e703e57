/* Corrects an object's references that regul's exported symbols have bound wrongly. The scope is the name of
 * the object whose dlopen loaded it, or NULL for one loaded with the program. Callers hold the loader's lock.
 */
#pragma once

#include "ompt_tool/loader/runtime.h"

/* The runtime that a wrapper passes an entry point's calls to, or NULL. */
struct runtime *rebind_first_definer(struct runtime *runtimes, enum entry entry);

/* Clears the weak references that only regul defines: programs test them to see if OpenMP is there. */
void rebind_weak_references(const struct elf_object *object, const char *scope, struct runtime *runtimes);

/* The runtime that the loader would have bound the object to, or NULL if it uses none. */
struct runtime *rebind_find_runtime(const struct elf_object *object, const char *scope,
                                    struct runtime *runtimes);

/* Binds the object to its own runtime's symbols wherever a wrapper would call another. */
void rebind_to_runtime(const struct elf_object *object, const struct runtime *own, struct runtime *runtimes);
