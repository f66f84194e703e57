/* Reads and makes JSON values. Reading never fails, so damaged files need no check at each field. */
#pragma once

#include <jansson.h>

/* These return a member of an object, or "" or 0 if it has none of that type. */
const char *text_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);
json_int_t integer_in(const json_t *object, const char *key);

/* Returns the text as a string, with '?' for each unprintable byte. NULL counts as empty. */
json_t *json_printable(const char *text);

/* Returns the time in seconds. */
static inline json_t *json_of_ns(double time_ns)
{
    return json_real(time_ns / 1e9);
}

/* Sorts an array in place and returns it. The arguments of compare point to json_t pointers. */
json_t *json_sorted(json_t *array, int (*compare)(const void *, const void *));
