#include "memory/preload/bitmap.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#define ADDRESS_BITS 48
#define ZONE_BITS 30
#define ALIGNMENT 8
#define ZONES (UINT64_C(1) << (ADDRESS_BITS - ZONE_BITS))
#define BITS_PER_ZONE ((UINT64_C(1) << ZONE_BITS) / ALIGNMENT)

static atomic_uchar *_Atomic zones[ZONES];

static uint64_t zone_index(const void *block)
{
    return ((uint64_t)(uintptr_t)block >> ZONE_BITS) % ZONES;
}

static uint64_t bit_index(const void *block)
{
    return (uintptr_t)block / ALIGNMENT % BITS_PER_ZONE;
}

static atomic_uchar *add_zone(uint64_t index)
{
    int code = errno;
    atomic_uchar *other = NULL, *zone = mmap(NULL, BITS_PER_ZONE / 8, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (zone != MAP_FAILED) {
        madvise(zone, BITS_PER_ZONE / 8, MADV_NOHUGEPAGE);
        if (!atomic_compare_exchange_strong(&zones[index], &other, zone))
            munmap(zone, BITS_PER_ZONE / 8);
    }
    errno = code;
    return zones[index];
}

bool bitmap_set(const void *block)
{
    atomic_uchar *zone = zones[zone_index(block)];
    if (!zone && !(zone = add_zone(zone_index(block))))
        return false;
    zone[bit_index(block) / 8] |= 1 << bit_index(block) % 8;
    return true;
}

bool bitmap_test_and_clear(const void *block)
{
    atomic_uchar *zone = zones[zone_index(block)];
    unsigned char bit = 1 << bit_index(block) % 8;
    if (!zone || !(zone[bit_index(block) / 8] & bit))
        return false;
    zone[bit_index(block) / 8] &= ~bit;
    return true;
}
