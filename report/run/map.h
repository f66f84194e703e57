/* A hash table from two words to one, with no allocation for each entry. It is empty when zeroed. */
#ifndef REGUL_REPORT_RUN_MAP_H
#define REGUL_REPORT_RUN_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t high, low;
    uint64_t value; /* 0 marks a free slot */
};

struct map {
    struct map_slot *slots;
    size_t size, count;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Returns the key's value, or 0 if it has none. */
uint64_t map_get(const struct map *map, uint64_t high, uint64_t low);

/* Gives the key a value. 0 removes it. */
void map_set(struct map *map, uint64_t high, uint64_t low, uint64_t value);

/* Leaves it empty. */
void map_free(struct map *map);

#endif
