/* Allocation that never returns a failure. Without memory it prints heap_failure_message, and ends the
 * calling thread. Only the main thread exits regul, so that a program survives a failure of its memory
 * profile. */
#pragma once

#include <stddef.h>

#include "libregul/base/map.h"

#define REPORT_EXIT_FAILED 125

/* A growing array, empty when zeroed. Appending may move its items. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        __typeof__(type) *at;                                                                                \
        size_t count, capacity;                                                                              \
    }

/* Ensures the capacity for that many items. New items are zeroed. */
#define LIST_RESERVE(list, wanted)                                                                           \
    ((wanted) > (list).capacity                                                                              \
         ? (void)((list).at = heap_grow((list).at, &(list).capacity, wanted, sizeof *(list).at))             \
         : (void)0)

/* Appends an item, and returns a pointer to it. */
#define LIST_APPEND(list) (LIST_RESERVE(list, (list).count + 1), &(list).at[(list).count++])

#define LIST_LAST(list) (&(list).at[(list).count - 1])

extern const char *heap_failure_message;

/* Returns its argument. NULL counts as a lack of memory. */
void *check_alloc(void *allocated) __attribute__((returns_nonnull));

/* Returns zeroed memory. */
void *heap_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size) __attribute__((returns_nonnull));

void heap_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value);

char *heap_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Returns a copy with '?' for each unprintable byte. NULL counts as empty. */
char *heap_printable(const char *text) __attribute__((returns_nonnull));
