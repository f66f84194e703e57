/* Memory for the analysis. It cannot go on without, so these end the command with a message if there is
 * none. */
#ifndef REGUL_REPORT_RUN_HEAP_H
#define REGUL_REPORT_RUN_HEAP_H

#include <stddef.h>

#include "libregul/base/map.h"

#define REPORT_EXIT_FAILED 125

/* A growing array, empty when zeroed. Appending may move its items. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        __typeof__(type) *at;                                                                                \
        size_t count, room;                                                                                  \
    }

/* Makes room for that many items. New room is zeroed. */
#define LIST_RESERVE(list, wanted)                                                                           \
    ((wanted) > (list).room                                                                                  \
         ? (void)((list).at = heap_grow((list).at, &(list).room, wanted, sizeof *(list).at))                 \
         : (void)0)

/* The place for one more item. */
#define LIST_APPEND(list) (LIST_RESERVE(list, (list).count + 1), &(list).at[(list).count++])

#define LIST_LAST(list) (&(list).at[(list).count - 1])

/* Zeroed. */
void *heap_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

void *heap_grow(void *items, size_t *room, size_t wanted, size_t size) __attribute__((returns_nonnull));

void heap_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value);

char *heap_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A printable copy. NULL counts as empty. */
char *heap_printable(const char *text) __attribute__((returns_nonnull));

/* Ends the command as a failure of regul's own. The message has been given. */
void heap_give_up(void) __attribute__((noreturn));

#endif
