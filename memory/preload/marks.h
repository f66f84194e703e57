/* One bit for each address at which a followed block can begin, so that freeing any other block costs two
 * loads. Any thread may call these. They keep errno. */
#ifndef REGUL_MEMORY_MARKS_H
#define REGUL_MEMORY_MARKS_H

#include <stdbool.h>

/* Returns false if there is no memory for the bit. */
bool marks_set(const void *block);

/* Clears the bit, and returns whether it was set. */
bool marks_take(const void *block);

#endif
