/* The [exempt] section of regul.conf: which programs, users and regions regul must leave alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libregul/config/ini.h"

#define REGUL_EXEMPT_ITEM_BYTES REGUL_INI_MAX_LINE_BYTES

/* For regul_config_load. Adding takes one line of the section, and returns NULL or what is wrong with it. */
const char *regul_exempt_add(const char *key, const char *value);
void regul_exempt_forget(void);

/* Copies the next item of a line's list, and moves *list past it. Returns false after the last. */
bool regul_exempt_next_item(const char **list, char item[static REGUL_EXEMPT_ITEM_BYTES]);

/* Returns why this process must be left alone, as a note for its user, or NULL. */
const char *regul_config_exempt_process(void);

/* Whether a region must be left alone. The object and the offset are those in its region statistics. */
bool regul_config_exempt_region(const char *object, uint64_t offset);
