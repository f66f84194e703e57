/* Cuts a symbol down to the part that a person knows, for tables with little room. Recorded runs and filters
 * use the full name from libregul/base/function_name.h. */
#pragma once

#include "report/run/text.h"

/* The name has no parameters, template arguments or suffix of an outlined function. A lambda, and a template
 * that calls one, are named after the function that contains the lambda. The result is "" if the symbol names
 * no function, like Clang's ".omp_outlined.". object is the path of the file that defines it. */
struct text short_name(const char *symbol, const char *object);

/* Makes a name fit by dropping its outer namespaces, and then its middle. */
struct text short_name_fit(const char *name, int width);
