/* A bitmap of the start addresses of tracked heap blocks, so that freeing an untracked block costs only two
 * loads. The functions are thread-safe, and preserve errno. */
#pragma once

#include <stdbool.h>

/* Returns false if there is no memory for the bit. */
bool bitmap_set(const void *block);

/* Clears the bit, and returns whether it was set. */
bool bitmap_test_and_clear(const void *block);
