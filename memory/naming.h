/* Names structures and regions for the profile. */
#ifndef REGUL_MEMORY_NAMING_H
#define REGUL_MEMORY_NAMING_H

#include <jansson.h>

#include "memory/structure.h"

/* Printable text as a JSON string. */
json_t *naming_text(const char *text);

/* Its kind, name and stack. A heap block is named after its innermost caller. */
json_t *naming_structure(const struct structure *structure);

/* Adds to each heap block's name as many callers as tell it from the others in the list. */
void naming_tell_apart(json_t *structures);

json_t *naming_region(const struct region *region);

#endif
