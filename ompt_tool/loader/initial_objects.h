/* Tells the objects that were loaded with the program, and so are never unloaded, from those opened later. */
#pragma once

#include <link.h>

/* The last entry of the dynamic loader's list, or NULL if any entry was opened later. The list must not
 * change during the call. */
const struct link_map *initial_objects_last(void);
