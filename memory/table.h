/* A search tree of items whose first member is their key. Keys are compared with memcmp, so they must have no
 * padding. An item keeps its address until it is removed. Not thread-safe. */
#pragma once

#include "report/run/heap.h"

struct table {
    size_t key_size, item_size;
    void *root;
    size_t count;
};

#define TABLE_OF(type) ((struct table){.key_size = sizeof(((type *)0)->key), .item_size = sizeof(type)})

void *table_find(const struct table *table, const void *key);

/* Returns the item. If it is missing, it is added first, zeroed except for its key. */
void *table_get(struct table *table, const void *key);

void table_remove(struct table *table, void *item);

/* Returns a NULL-terminated array of the items, for the caller to free. If compare is not NULL, the array is
 * sorted, and compare receives pointers to its elements. */
void *table_list(const struct table *table, int (*compare)(const void *, const void *));

void table_clear(struct table *table);
