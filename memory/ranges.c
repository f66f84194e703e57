#include "memory/ranges.h"

#include <search.h>
#include <stdlib.h>

#include "report/run/heap.h"

/* Overlapping ranges compare equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (b->start >= a->end);
}

static struct range *find_overlap(const struct ranges *ranges, const struct range *range)
{
    struct range **found = range->start < range->end ? tfind(range, &ranges->root, compare_ranges) : NULL;
    return found ? *found : NULL;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    return find_overlap(ranges, &(struct range){.start = address, .end = address + 1});
}

static void insert(struct ranges *ranges, struct range range, uint64_t start, uint64_t end)
{
    if (start >= end || !range.value)
        return;
    struct range *copy = check_alloc(malloc(sizeof *copy));
    *copy = range;
    copy->start = start;
    copy->end = end;
    check_alloc(tsearch(copy, &ranges->root, compare_ranges));
}

void ranges_put(struct ranges *ranges, struct range range)
{
    for (struct range *old; (old = find_overlap(ranges, &range)); free(old)) {
        tdelete(old, &ranges->root, compare_ranges);
        insert(ranges, *old, old->start, range.start);
        insert(ranges, *old, range.end, old->end);
    }
    insert(ranges, range, range.start, range.end);
}

/* twalk passes no context. */
static _Thread_local struct ranges *copied_to;

static void copy_range(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf)
        ranges_put(copied_to, **(struct range *const *)node);
}

void ranges_copy(struct ranges *to, const struct ranges *from)
{
    copied_to = to;
    twalk(from->root, copy_range);
}

void ranges_clear(struct ranges *ranges)
{
    tdestroy(ranges->root, free);
    ranges->root = NULL;
}
