/* Allocation for the analysis. These never fail: without memory they print a message and exit. */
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

/* Returns zeroed memory. */
void *heap_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size) __attribute__((returns_nonnull));

void heap_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value);

char *heap_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Returns a copy with '?' for each unprintable byte. NULL counts as empty. */
char *heap_printable(const char *text) __attribute__((returns_nonnull));

/* Exits with the status of a failure in regul itself. The caller must have printed a message. */
void report_exit_failed(void) __attribute__((noreturn));
