#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/wait_states.h"

static void charge_wait(struct cube *cube, const struct barrier_arrival *own,
                        const struct barrier_arrival *last, struct sorter *waits)
{
    int64_t until_ns = MIN(last->ready_ns, own->leave_ns);
    if (until_ns <= own->ready_ns)
        until_ns = own->ready_ns;
    else
        sorter_add(waits,
                   &(struct wait_state){-until_ns, own->ready_ns, own->thread, own->node, last->thread,
                                        own->team, .kind = own->folded ? WAIT_FOLDED : WAIT_AT_BARRIER},
                   0);
    if (own->folded || until_ns <= own->from_ns)
        return;
    cube_move(cube, own->node, METRIC_FORK, METRIC_IMBALANCE, own->thread, until_ns - own->from_ns);
    if (own != last)
        cube_add(cube, own->node, METRIC_CAUSED_WAIT, last->thread, until_ns - own->from_ns);
}

/* Charges the waits of the first arrival's team and removes its arrivals. Returns how many are left. */
static size_t resolve_team(struct cube *cube, struct barrier_arrival *arrivals, size_t count,
                           struct sorter *waits)
{
    uint32_t team = arrivals->team;
    const struct barrier_arrival *last = arrivals;
    for (const struct barrier_arrival *own = arrivals; own < arrivals + count; own++)
        if (own->team == team && own->ready_ns > last->ready_ns)
            last = own;
    for (const struct barrier_arrival *own = arrivals; own < arrivals + count; own++)
        if (own->team == team)
            charge_wait(cube, own, last, waits);
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        if (arrivals[i].team != team)
            arrivals[left++] = arrivals[i];
    return left;
}

void find_barrier_waits(struct cube *cube, struct sorter *arrivals, struct sorter *waits)
{
    LIST(struct barrier_arrival) group = {0};
    for (;;) {
        const struct barrier_arrival *next = sorter_next(arrivals);
        while (group.count && (!next || next->barrier != group.at->barrier))
            group.count = resolve_team(cube, group.at, group.count, waits);
        if (!next)
            break;
        *LIST_APPEND(group) = *next;
    }
    free(group.at);
}
