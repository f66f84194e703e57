/* A set of address ranges that do not overlap. A zeroed set is empty. Not thread-safe. */
#pragma once

#include <stdint.h>

struct range {
    uint64_t start, end;
    void *value;
    uint64_t origin; /* the base for offsets, which stays when the start is trimmed */
    uint64_t serial; /* distinguishes it from earlier ranges at the same address */
};

struct ranges {
    void *root;
};

/* The result is valid until the set changes. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

/* Adds a range, and trims those that it overlaps. A range whose value is NULL only trims. */
void ranges_put(struct ranges *ranges, struct range range);

void ranges_copy(struct ranges *to, const struct ranges *from);
void ranges_clear(struct ranges *ranges);
