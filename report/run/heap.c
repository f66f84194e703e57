#include "report/run/heap.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

const char *heap_failure_message = "cannot go on: out of memory.";

void *check_alloc(void *allocated)
{
    if (allocated)
        return allocated;
    regul_message("%s", heap_failure_message);
    if (gettid() != getpid())
        pthread_exit(NULL);
    exit(REPORT_EXIT_FAILED);
}

void *heap_alloc(size_t count, size_t size)
{
    return check_alloc(calloc(MAX(count, 1), size));
}

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t more = MAX(wanted, 2 * *capacity);
    char *grown = check_alloc(reallocarray(items, more, size));
    memset(grown + *capacity * size, 0, (more - *capacity) * size);
    *capacity = more;
    return grown;
}

void heap_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value)
{
    check_alloc(regul_map_set(map, key, value) ? map : NULL);
}

char *heap_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_alloc(length < 0 ? NULL : text);
}

char *heap_printable(const char *text)
{
    return regul_printable(check_alloc(strdup(text ? text : "")));
}
