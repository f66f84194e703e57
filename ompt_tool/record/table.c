#include "ompt_tool/record/table.h"

#include "ompt_tool/record/part.h"

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
#define FIRST_CAPACITY 64
#define MOST_ENTRIES (1U << 21)

static struct record_entry *entry_of(const struct record_table *table, struct record_entry key)
{
    for (uint64_t index = ((key.first * GOLDEN + key.second) * GOLDEN + key.third) * GOLDEN >> 40;; index++) {
        struct record_entry *entry = &table->entries[index & (table->capacity - 1)];
        if (!entry->first ||
            (entry->first == key.first && entry->second == key.second && entry->third == key.third))
            return entry;
    }
}

static bool grow(struct record_table *table)
{
    struct record_table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                                  table->count};
    if (larger.capacity > MOST_ENTRIES ||
        !(larger.entries = record_scratch(larger.capacity * sizeof *larger.entries)))
        return false;
    for (unsigned i = 0; i < table->capacity; i++)
        if (table->entries[i].first)
            *entry_of(&larger, table->entries[i]) = table->entries[i];
    *table = larger;
    return true;
}

void **record_table_find(struct record_table *table, uintptr_t first, uintptr_t second, uintptr_t third)
{
    struct record_entry key = {first, second, third, NULL};
    struct record_entry *entry = table->capacity ? entry_of(table, key) : NULL;
    if (entry && entry->first)
        return &entry->value;
    if (2 * table->count >= table->capacity && !grow(table))
        return NULL;
    entry = entry_of(table, key);
    *entry = key;
    table->count++;
    return &entry->value;
}
