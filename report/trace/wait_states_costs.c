/* Charges the waits to their delays, from the end of the run to its start. Then it goes forwards once more,
 * to see which ranks waited because of the worst delays. */
#include <math.h>
#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/delays.h"

/* Waiting of any kind, and the part of it that was in MPI calls. */
struct cost {
    double all_ns, mpi_ns;
};

/* Later waits pass a cost to each nanosecond of the thread's waits with a number above "before". */
struct cost_rate {
    int64_t before;
    struct cost per_ns;
};

/* There is at most one rate for each meeting that the thread remembers. */
struct cost_rates {
    LIST(struct cost_rate) open;
};

struct charger {
    struct cube *cube;
    struct spool *explained, *delays;
    struct cost_rates *rates; /* by thread */
    struct regul_map mpi_ns;  /* the cost in MPI, by node and thread */
    double *node_mpi_ns, *node_direct_ns;
};

static void add_rate(struct cost_rates *rates, int64_t before, struct cost per_ns)
{
    size_t at = 0;
    while (at < rates->open.count && rates->open.at[at].before != before)
        at++;
    if (at == rates->open.count)
        *LIST_APPEND(rates->open) = (struct cost_rate){.before = before};
    rates->open.at[at].per_ns.all_ns += per_ns.all_ns;
    rates->open.at[at].per_ns.mpi_ns += per_ns.mpi_ns;
}

/* Returns the later waiting that a wait has caused, and drops the rates that do not reach back to it. */
static struct cost passed_on(struct cost_rates *rates, int64_t number, double length_ns)
{
    struct cost cost = {0};
    size_t kept = 0;
    for (size_t i = 0; i < rates->open.count; i++) {
        struct cost_rate rate = rates->open.at[i];
        if (rate.before >= number)
            continue;
        cost.all_ns += rate.per_ns.all_ns * length_ns;
        cost.mpi_ns += rate.per_ns.mpi_ns * length_ns;
        rates->open.at[kept++] = rate;
    }
    rates->open.count = kept;
    return cost;
}

/* What a wait itself costs. One that folding caused costs nothing, but can pass on the cost of later ones. */
static struct cost own_cost(const struct resolved_wait *wait)
{
    double length_ns = (double)wait->length_ns;
    return (struct cost){wait->kind == WAIT_FOLDED ? 0 : length_ns,
                         wait->kind == WAIT_IN_MPI ? length_ns : 0};
}

/* Returns the wait's whole cost. Its delays end at the given index. */
static struct cost charge_delays(struct charger *charger, const struct explained_wait *explained,
                                 int64_t number, int64_t delays_end)
{
    const struct resolved_wait *wait = &explained->wait;
    struct cube *cube = charger->cube;
    struct cost own = own_cost(wait),
                later = passed_on(&charger->rates[wait->thread], number, (double)wait->length_ns);
    int64_t indirect_ns = llround(own.all_ns * explained->indirect);
    cube_add(cube, wait->node, METRIC_INDIRECT_WAIT, wait->thread, indirect_ns);
    cube_add(cube, wait->node, METRIC_DIRECT_WAIT, wait->thread, (int64_t)own.all_ns - indirect_ns);
    for (int64_t index = delays_end - explained->delays; index < delays_end; index++) {
        const struct delay *delay = spool_at(charger->delays, index);
        cube_add(cube, delay->node, METRIC_SHORT_TERM_COST, wait->cause, llround(own.all_ns * delay->part));
        cube_add(cube, delay->node, METRIC_LONG_TERM_COST, wait->cause, llround(later.all_ns * delay->part));
        uint64_t mpi_ns = llround((own.mpi_ns + later.mpi_ns) * delay->part);
        if (!mpi_ns)
            continue;
        struct regul_map_key key = REGUL_KEY(delay->node, wait->cause);
        heap_map_set(&charger->mpi_ns, key, regul_map_get(&charger->mpi_ns, key) + mpi_ns);
        charger->node_mpi_ns[delay->node] += (double)mpi_ns;
        charger->node_direct_ns[delay->node] += own.mpi_ns * delay->part;
    }
    return (struct cost){own.all_ns + later.all_ns, own.mpi_ns + later.mpi_ns};
}

/* The rates of a moment's waits are held back until it is over, since they concern only earlier waits. */
static void charge_all(struct charger *charger)
{
    struct held_rate {
        uint32_t thread;
        struct cost_rate rate;
    };
    LIST(struct held_rate) held = {0};
    int64_t delays_end = charger->delays->count, moment_ns = INT64_MAX;
    for (int64_t number = charger->explained->count - 1; number >= 0; number--) {
        const struct explained_wait *explained = spool_at(charger->explained, number);
        for (; held.count && explained->wait.until_ns != moment_ns; held.count--)
            add_rate(&charger->rates[LIST_LAST(held)->thread], LIST_LAST(held)->rate.before,
                     LIST_LAST(held)->rate.per_ns);
        moment_ns = explained->wait.until_ns;
        struct cost cost = charge_delays(charger, explained, number, delays_end);
        delays_end -= explained->delays;
        if (explained->latest != explained->before)
            *LIST_APPEND(held) = (struct held_rate){
                explained->wait.cause,
                {explained->before, {cost.all_ns * explained->scale, cost.mpi_ns * explained->scale}}};
    }
    free(held.at);
}

static void choose_worst(struct charger *charger, struct worst_delay *worst)
{
    const struct cube *cube = charger->cube;
    for (uint32_t node = 0; node < cube->nodes.count; node++)
        if (charger->node_mpi_ns[node] > worst->cost_ns)
            *worst = (struct worst_delay){.node = node,
                                          .cost_ns = charger->node_mpi_ns[node],
                                          .direct_ns = charger->node_direct_ns[node]};
    if (worst->cost_ns <= 0)
        return;
    charger->node_mpi_ns[worst->node] = 0;
    worst->waited_ns = heap_alloc(cube->processes.count, sizeof *worst->waited_ns);
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        double cost_ns = (double)regul_map_get(&charger->mpi_ns, REGUL_KEY(worst->node, thread));
        worst->thread = cost_ns > worst->thread_cost_ns ? thread : worst->thread;
        worst->thread_cost_ns = MAX(worst->thread_cost_ns, cost_ns);
    }
}

/* A thread's waiting so far that each of the worst delays has caused. */
struct blame {
    double ns[WORST_DELAYS];
};

static struct blame blame_after(struct spool *blames, int64_t number)
{
    return number == NO_WAIT ? (struct blame){{0}} : *(const struct blame *)spool_at(blames, number);
}

static void find_who_waited(const struct charger *charger, struct worst_delay worst[static WORST_DELAYS])
{
    const struct cube *cube = charger->cube;
    struct spool blames = {.size = sizeof(struct blame)};
    struct blame *sums = heap_alloc(cube->threads.count, sizeof *sums);
    for (int64_t number = 0, delays_end = 0; number < charger->explained->count; number++) {
        const struct explained_wait *explained = spool_at(charger->explained, number);
        const struct resolved_wait *wait = &explained->wait;
        double parts[WORST_DELAYS] = {0};
        if (explained->latest != explained->before) {
            struct blame before = blame_after(&blames, explained->before),
                         latest = blame_after(&blames, explained->latest);
            for (int i = 0; i < WORST_DELAYS; i++)
                parts[i] = (latest.ns[i] - before.ns[i]) * explained->scale;
        }
        for (uint32_t count = 0; count < explained->delays; count++) {
            const struct delay *delay = spool_at(charger->delays, delays_end++);
            for (int i = 0; i < WORST_DELAYS; i++)
                parts[i] += delay->node == worst[i].node ? delay->part : 0;
        }
        for (int i = 0; i < WORST_DELAYS && worst[i].waited_ns; i++) {
            sums[wait->thread].ns[i] += parts[i] * (double)wait->length_ns;
            worst[i].waited_ns[cube->threads.at[wait->thread].process] += parts[i] * own_cost(wait).mpi_ns;
        }
        spool_add(&blames, &sums[wait->thread]);
    }
    spool_free(&blames);
    free(sums);
}

void delays_charge(struct cube *cube, struct spool *explained, struct spool *delays,
                   struct worst_delay worst[static WORST_DELAYS])
{
    struct charger charger = {.cube = cube, .explained = explained, .delays = delays};
    charger.rates = heap_alloc(cube->threads.count, sizeof *charger.rates);
    charger.node_mpi_ns = heap_alloc(cube->nodes.count, sizeof(double));
    charger.node_direct_ns = heap_alloc(cube->nodes.count, sizeof(double));
    charge_all(&charger);
    for (int i = 0; i < WORST_DELAYS; i++)
        choose_worst(&charger, &worst[i]);
    if (worst->cost_ns > 0)
        find_who_waited(&charger, worst);
    for (uint32_t thread = 0; thread < cube->threads.count; thread++)
        free(charger.rates[thread].open.at);
    free(charger.rates);
    free(charger.node_mpi_ns);
    free(charger.node_direct_ns);
    regul_map_free(&charger.mpi_ns);
}
