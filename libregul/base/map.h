/* A hash map from a key of up to three words to one nonzero word, with open addressing and linear probing.
 * A zeroed map is empty and ready for use. Not thread-safe: callers must serialize. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct regul_map_key {
    uint64_t first, second, third;
};

/* Makes a key of one, two or three integers. */
#define REGUL_KEY(...) ((struct regul_map_key){.first = __VA_ARGS__})

struct regul_map_slot {
    struct regul_map_key key;
    uint64_t value; /* 0 marks a free slot */
};

struct regul_map {
    struct regul_map_slot *slots;
    size_t capacity, count; /* the capacity is 0 or a power of two */

    /* If this is set, the map never calls calloc or free. It takes zeroed memory from this function, which
     * may return NULL, and gives none back. */
    void *(*allocate)(size_t size);
};

static inline size_t regul_map_hash(struct regul_map_key key)
{
    uint64_t hash =
        key.first * UINT64_C(0x9e3779b97f4a7c15) + key.second + key.third * UINT64_C(0xc2b2ae3d27d4eb4f);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

/* Returns the slot that holds the key, or the free one where it belongs. The capacity must not be 0. */
static inline struct regul_map_slot *regul_map_slot(const struct regul_map *map, struct regul_map_key key)
{
    for (size_t i = regul_map_hash(key);; i++) {
        struct regul_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value ||
            (slot->key.first == key.first && slot->key.second == key.second && slot->key.third == key.third))
            return slot;
    }
}

/* Returns the key's value, or 0 if it has none. */
static inline uint64_t regul_map_get(const struct regul_map *map, struct regul_map_key key)
{
    return map->capacity ? regul_map_slot(map, key)->value : 0;
}

static inline void *regul_map_get_pointer(const struct regul_map *map, struct regul_map_key key)
{
    return (void *)(uintptr_t)regul_map_get(map, key);
}

/* Makes room for one more key, so that the next regul_map_set cannot fail. Returns false without memory. */
bool regul_map_reserve(struct regul_map *map);

/* Sets the key's value, or removes the key if the value is 0. Returns false if a new key finds no memory. */
bool regul_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value);

/* Leaves the map empty and ready for use. */
void regul_map_free(struct regul_map *map);
