#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/meetings.h"

static void wait_for(struct cube *cube, const struct arrival *own, const struct arrival *last,
                     struct sorter *delays)
{
    int64_t until_ns = MIN(last->ready_ns, own->leave_ns);
    if (until_ns <= own->ready_ns)
        until_ns = own->ready_ns;
    else
        sorter_add(
            delays,
            &(struct delay){-until_ns, own->ready_ns, own->thread, own->node, last->thread, METRIC_COUNT}, 0);
    if (own->folded || until_ns <= own->from_ns)
        return;
    cube_move(cube, own->node, METRIC_FORK, METRIC_IMBALANCE, own->thread, until_ns - own->from_ns);
    if (own != last)
        cube_add(cube, own->node, METRIC_CAUSED_WAIT, last->thread, until_ns - own->from_ns);
}

/* Settles the first arrival's team, and returns how many of other teams are left. */
static size_t settle(struct cube *cube, struct arrival *arrivals, size_t count, struct sorter *delays)
{
    uint32_t team = arrivals->team;
    const struct arrival *last = arrivals;
    for (const struct arrival *own = arrivals; own < arrivals + count; own++)
        if (own->team == team && own->ready_ns > last->ready_ns)
            last = own;
    for (const struct arrival *own = arrivals; own < arrivals + count; own++)
        if (own->team == team)
            wait_for(cube, own, last, delays);
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        if (arrivals[i].team != team)
            arrivals[left++] = arrivals[i];
    return left;
}

void meet_at_barriers(struct cube *cube, struct sorter *arrivals, struct sorter *delays)
{
    LIST(struct arrival) group = {0};
    for (;;) {
        const struct arrival *next = sorter_next(arrivals);
        while (group.count && (!next || next->barrier != group.at->barrier))
            group.count = settle(cube, group.at, group.count, delays);
        if (!next)
            break;
        *LIST_APPEND(group) = *next;
    }
    free(group.at);
}
