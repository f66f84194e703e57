/* A hash table for one thread, from three words to a pointer. It starts zeroed, and never shrinks. */
#ifndef REGUL_TOOL_RECORD_TABLE_H
#define REGUL_TOOL_RECORD_TABLE_H

#include <stdint.h>

struct record_table {
    struct record_entry {
        uintptr_t first, second, third;
        void *value;
    } * entries;
    unsigned capacity, count;
};

/* The place of a key's value, which is NULL for a new key, or NULL if there is no memory. The first word is
 * not 0. The place is valid until the next call. */
void **record_table_find(struct record_table *table, uintptr_t first, uintptr_t second, uintptr_t third);

#endif
