#include "report/run/heap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

void report_exit_failed(void)
{
    exit(REPORT_EXIT_FAILED);
}

static void *check_allocation(void *memory)
{
    if (!memory) {
        regul_message("cannot finish the analysis: out of memory.");
        report_exit_failed();
    }
    return memory;
}

void *heap_alloc(size_t count, size_t size)
{
    return check_allocation(calloc(MAX(count, 1), size));
}

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t more = MAX(wanted, 2 * *capacity);
    char *grown = check_allocation(reallocarray(items, more, size));
    memset(grown + *capacity * size, 0, (more - *capacity) * size);
    *capacity = more;
    return grown;
}

void heap_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value)
{
    check_allocation(regul_map_set(map, key, value) ? map : NULL);
}

char *heap_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_allocation(length < 0 ? NULL : text);
}

char *heap_printable(const char *text)
{
    return regul_printable(check_allocation(strdup(text ? text : "")));
}
