/* The [exempt] section of regul.conf: which programs, users and regions regul must leave alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For regul_config_load. Adding takes one line of the section, and returns NULL or what is wrong with it. */
const char *regul_exempt_add(const char *key, const char *value);
void regul_exempt_forget(void);

/* Returns why this process must be left alone, as a note for its user, or NULL. */
const char *regul_config_exempt_process(void);

/* Whether a region must be left alone. The object and the offset are those in its region statistics. */
bool regul_config_exempt_region(const char *object, uint64_t offset);
