#include "report/run/map.h"

#include <stdlib.h>

#include "report/run/heap.h"

#define FIRST_SIZE 64

static size_t home(const struct map *map, uint64_t high, uint64_t low)
{
    uint64_t mixed = high * UINT64_C(0x9e3779b97f4a7c15) + low;
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) & (map->size - 1);
}

static struct map_slot *find(const struct map *map, uint64_t high, uint64_t low)
{
    for (size_t i = home(map, high, low);; i = (i + 1) & (map->size - 1)) {
        struct map_slot *slot = &map->slots[i];
        if (!slot->value || (slot->high == high && slot->low == low))
            return slot;
    }
}

uint64_t map_get(const struct map *map, uint64_t high, uint64_t low)
{
    return map->size ? find(map, high, low)->value : 0;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->size = old.size ? 2 * old.size : FIRST_SIZE;
    map->slots = heap_alloc(map->size, sizeof *map->slots);
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].value)
            *find(map, old.slots[i].high, old.slots[i].low) = old.slots[i];
    free(old.slots);
}

/* Moves later entries up, so that no search ends early at the hole. */
static void close_hole(struct map *map, size_t hole)
{
    size_t mask = map->size - 1;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        const struct map_slot *slot = &map->slots[i];
        if (((i - home(map, slot->high, slot->low)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = *slot;
            hole = i;
        }
    }
    map->slots[hole].value = 0;
}

void map_set(struct map *map, uint64_t high, uint64_t low, uint64_t value)
{
    if (2 * map->count >= map->size)
        grow(map);
    struct map_slot *slot = find(map, high, low);
    if (value) {
        map->count += !slot->value;
        *slot = (struct map_slot){high, low, value};
    } else if (slot->value) {
        map->count--;
        close_hole(map, slot - map->slots);
    }
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
