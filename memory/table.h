/* Items that begin with their key, which is compared byte by byte and so must have no padding. An item keeps
 * its address until it is removed. */
#ifndef REGUL_MEMORY_TABLE_H
#define REGUL_MEMORY_TABLE_H

#include <stddef.h>

struct table {
    size_t key_size, item_size;
    void *root;
    size_t count;
};

#define TABLE_OF(type) ((struct table){.key_size = sizeof(((type *)0)->key), .item_size = sizeof(type)})

/* Returns its argument. If that is NULL, it says that memory ran out and ends the calling thread, or regul if
 * that is the main one: the program must not die with the collector. */
void *memory_need(void *allocated) __attribute__((returns_nonnull));

void *table_find(const struct table *table, const void *key);

/* Adds the item if it is missing, zeroed but for its key. */
void *table_get(struct table *table, const void *key);

void table_remove(struct table *table, void *item);

/* Returns an array of the items and then NULL, to be freed. The comparison, if any, gets pointers to
 * pointers. */
void *table_list(const struct table *table, int (*compare)(const void *, const void *));

void table_clear(struct table *table);

#endif
