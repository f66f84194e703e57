/* Helps to use a library through dlopen, so that it adds no symbols to the program and changes no state. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

/* Apply these to an X-macro list of function names. The first declares a struct's function pointers, and the
 * second fills them in. It needs the variables "library", "functions" and "found" in scope. */
#define REGUL_FUNCTION_FIELD(name) __typeof__(name) *(name);
#define REGUL_FUNCTION_FIND(name) found = found && (functions.name = dlsym(library, #name));

/* Whether a loaded object was linked against a library whose name contains this text. */
bool regul_object_needs(const struct dl_phdr_info *object, const char *library);

/* Redirects strtok in the loaded library whose file name has this prefix, to a version with its own state.
 * libc's has one state for the whole process, and the program may be in the middle of a string. */
void regul_give_own_strtok(const char *library);
