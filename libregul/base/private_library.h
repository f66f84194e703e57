/* Opens a library when it is first needed, without adding its symbols to the program's. */
#ifndef REGUL_BASE_PRIVATE_LIBRARY_H
#define REGUL_BASE_PRIVATE_LIBRARY_H

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

/* A list of functions is a macro that applies its argument to each name. These make a structure of pointers
 * from one, and fill it, given "library", "functions" and "found" in scope. */
#define REGUL_FUNCTION_FIELD(name) __typeof__(name) *(name);
#define REGUL_FUNCTION_FIND(name) found = found && (functions.name = dlsym(library, #name));

/* Whether a loaded object was linked against a library whose name holds this text. */
bool regul_object_needs(const struct dl_phdr_info *object, const char *library);

/* The process has one strtok, and the program may be in the middle of a line. This makes the loaded library
 * whose file name begins so keep its place apart. */
void regul_give_own_strtok(const char *library);

#endif
