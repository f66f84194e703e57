/* Opens a library when it is first needed, without adding its symbols to the program's. */
#ifndef REGUL_PRIVATE_LIBRARY_H
#define REGUL_PRIVATE_LIBRARY_H

#include <dlfcn.h>

/* A list of functions is a macro that applies its argument to each name. These make a structure of pointers
 * from one, and fill it, given "library", "functions" and "found" in scope. */
#define REGUL_FUNCTION_FIELD(name) __typeof__(name) *(name);
#define REGUL_FUNCTION_FIND(name) found = found && (functions.name = dlsym(library, #name));

#endif
