#include "memory/table.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* tsearch and twalk pass no context. */
static _Thread_local size_t compared_size;
static _Thread_local void **next_listed;

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, compared_size);
}

void *table_find(const struct table *table, const void *key)
{
    compared_size = table->key_size;
    void **found = tfind(key, &table->root, compare_keys);
    return found ? *found : NULL;
}

void *table_get(struct table *table, const void *key)
{
    void *item = table_find(table, key);
    if (!item) {
        item = memcpy(heap_alloc(1, table->item_size), key, table->key_size);
        check_alloc(tsearch(item, &table->root, compare_keys));
        table->count++;
    }
    return item;
}

void table_remove(struct table *table, void *item)
{
    compared_size = table->key_size;
    tdelete(item, &table->root, compare_keys);
    table->count--;
    free(item);
}

static void list_item(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf)
        *next_listed++ = *(void *const *)node;
}

void *table_list(const struct table *table, int (*compare)(const void *, const void *))
{
    void **items = heap_alloc(table->count + 1, sizeof *items);
    next_listed = items;
    twalk(table->root, list_item);
    if (compare)
        qsort(items, table->count, sizeof *items, compare);
    return items;
}

void table_clear(struct table *table)
{
    tdestroy(table->root, free);
    table->root = NULL;
    table->count = 0;
}
