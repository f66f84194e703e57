/* Turns a symbol into the name that users know. */
#pragma once

#include <stddef.h>

/* Writes the function's name: demangled, and without its parameters or a suffix such as "._omp_fn.0". */
void regul_function_name(const char *symbol, char *name, size_t size);

/* The same without a limit on the length. The caller frees the result, which is NULL without memory. */
char *regul_whole_function_name(const char *symbol);
