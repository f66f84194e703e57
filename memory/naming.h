/* Names structures and regions for the profile. */
#pragma once

#include <jansson.h>

#include "memory/structure.h"

/* Returns the structure's kind, name and call stack. A heap block is named after its innermost caller. */
json_t *naming_structure(const struct structure *structure);

/* Extends each heap block's name with as many callers as it takes to make the name unique in the list. */
void naming_make_unique(json_t *structures);

json_t *naming_region(const struct sampled_region *region);
