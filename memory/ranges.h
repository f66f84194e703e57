/* Address ranges that do not overlap. The set is empty when zeroed. */
#ifndef REGUL_MEMORY_RANGES_H
#define REGUL_MEMORY_RANGES_H

#include <stdint.h>

struct range {
    uint64_t start, end;
    void *value;
    uint64_t origin; /* from where offsets count, also after the start is cut off */
    uint64_t serial; /* tells it from earlier ranges at the same address */
};

struct ranges {
    void *root;
};

/* The result lasts until the set changes. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

/* Cuts what is in its way. A range without a value only does that. */
void ranges_put(struct ranges *ranges, struct range range);

void ranges_copy(struct ranges *to, const struct ranges *from);
void ranges_clear(struct ranges *ranges);

#endif
