/* Tells the objects that were loaded with the program, and so are never unloaded, from those opened later. */
#ifndef REGUL_TOOL_LOADER_FIRST_OBJECTS_H
#define REGUL_TOOL_LOADER_FIRST_OBJECTS_H

#include <link.h>

/* The last of the loader's list if all in it came with the program, or NULL. The list must not be
 * changing. */
const struct link_map *first_objects_end(void);

#endif
