#include "libregul/base/map.h"

#include <stdlib.h>

#define FIRST_CAPACITY 16

bool regul_map_reserve(struct regul_map *map)
{
    if (2 * map->count < map->capacity)
        return true;
    struct regul_map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY;
    larger.slots = map->allocate ? map->allocate(larger.capacity * sizeof *larger.slots)
                                 : calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *regul_map_slot(&larger, map->slots[i].key) = map->slots[i];
    regul_map_free(map);
    *map = larger;
    return true;
}

/* Moves later entries back into the hole, so that no search stops there before it has reached them. */
static void remove_slot(struct regul_map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - regul_map_hash(map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

bool regul_map_set(struct regul_map *map, struct regul_map_key key, uint64_t value)
{
    struct regul_map_slot *slot = map->capacity ? regul_map_slot(map, key) : NULL;
    if (slot && slot->value) {
        slot->value = value;
        if (!value)
            remove_slot(map, slot - map->slots);
    } else if (value) {
        if (!regul_map_reserve(map))
            return false;
        *regul_map_slot(map, key) = (struct regul_map_slot){key, value};
        map->count++;
    }
    return true;
}

void regul_map_free(struct regul_map *map)
{
    if (!map->allocate)
        free(map->slots);
    *map = (struct regul_map){.allocate = map->allocate};
}
