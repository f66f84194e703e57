#include "ompt_tool/fold/turns.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/fold/affinity.h"

void turns_init(struct pins *pins, const struct pool *pool, void (*preferred_cpus)(cpu_set_t *))
{
    pthread_mutex_init(&pins->lock, NULL);
    pins->pool = pool;
    pins->preferred_cpus = preferred_cpus;
}

static struct thread_slot *master_slot(const struct pins *pins)
{
    return pins->pool->slots[0];
}

static struct thread_entry *entry_of(const struct pins *pins, const struct thread_slot *slot)
{
    return slot == master_slot(pins) ? pins->pool->master : slot_thread(slot);
}

static bool is_subset(const cpu_set_t *part, const cpu_set_t *whole)
{
    cpu_set_t both;
    CPU_AND(&both, part, whole);
    return CPU_EQUAL(&both, part);
}

static cpu_set_t usable_cpus(const struct pins *pins)
{
    cpu_set_t cpus;
    CPU_AND(&cpus, &pins->allowed, &pins->confinement);
    return CPU_COUNT(&cpus) > 0 ? cpus : pins->allowed;
}

static void unpin(struct pins *pins, struct thread_slot *slot)
{
    struct thread_entry *entry = entry_of(pins, slot);
    cpu_set_t usable = usable_cpus(pins);
    if (entry && entry == pins->pool->master && pins->master_unbound)
        affinity_impose(entry, &usable);
    else if (entry)
        affinity_restore(entry);
    slot->pinned = false;
}

/* Leaves one of the CPUs for a thread number. Thread 0 gets the first from the master's on. */
static void keep_own_cpu(const struct pins *pins, cpu_set_t *cpus, int number)
{
    int cpu = MAX(pins->master_cpu, 0);
    while (!CPU_ISSET(cpu, cpus) || number-- > 0)
        cpu = (cpu + 1) % CPU_SETSIZE;
    CPU_ZERO(cpus);
    CPU_SET(cpu, cpus);
}

/* A confined team that has a CPU for each thread is spread at once, which the kernel would take milliseconds
 * to do. A thread of any other team stays on its NUMA node, if the team has a CPU there. */
static void pin(struct pins *pins, struct thread_slot *slot)
{
    struct thread_entry *entry = entry_of(pins, slot);
    cpu_set_t cpus = pins->cpus;
    if (CPU_COUNT(&pins->confinement) > 0 && CPU_COUNT(&cpus) == pins->pool->request)
        keep_own_cpu(pins, &cpus, slot->fiber.share.number);
    else if (CPU_COUNT(&pins->confinement) == 0)
        regul_keep_node(&cpus, regul_cpu_node(slot->cpu), 1);
    slot->pinned = entry && affinity_impose(entry, &cpus);
    if (!slot->pinned && entry && entry == own_entry) /* any other thread may just have ended */
        pins->refused = true;
}

static void pin_again(struct pins *pins)
{
    for (int number = 0; number < pins->pool->slot_count; number++)
        if (pins->pool->slots[number]->pinned)
            pin(pins, pins->pool->slots[number]);
}

static void choose_among(struct pins *pins, int cores, const cpu_set_t *preferred, int near_cpu)
{
    struct regul_cpu_request request = {cores, usable_cpus(pins), *preferred, near_cpu, {0}};
    for (int number = 0; regul_has_nodes && cores > 1 && number < pins->pool->size; number++)
        request.shares[regul_cpu_node(pins->pool->slots[number]->cpu)]++;
    regul_choose_cpus(&pins->cpus, &request);
    pins->cores = cores;
    pins->master_cpu = near_cpu >= 0 ? near_cpu : pins->master_cpu;
    pin_again(pins);
}

static void choose_again(struct pins *pins, int cores, int near_cpu)
{
    cpu_set_t preferred;
    pins->preferred_cpus(&preferred);
    choose_among(pins, cores, &preferred, near_cpu);
}

static void add_own_mask(struct pins *pins, struct thread_entry *entry)
{
    cpu_set_t own;
    if (!entry || !affinity_read_own(entry, &own))
        return;
    if (CPU_COUNT(&pins->allowed) > 0 && !CPU_EQUAL(&own, &pins->allowed))
        pins->bound = true;
    CPU_OR(&pins->allowed, &pins->allowed, &own);
}

/* Keeps the chosen CPUs within the allowed ones, and as many as those permit. */
static void correct_choice(struct pins *pins)
{
    cpu_set_t usable = usable_cpus(pins);
    if (pins->cores &&
        (!is_subset(&pins->cpus, &usable) || CPU_COUNT(&pins->cpus) < MIN(pins->cores, CPU_COUNT(&usable))))
        choose_again(pins, pins->cores, -1);
}

static bool masks_are_current(const struct pins *pins)
{
    return pins->epoch == affinity_epoch && pins->size == pins->pool->size;
}

static void read_masks(struct pins *pins)
{
    if (masks_are_current(pins))
        return;
    pins->epoch = affinity_epoch;
    pins->size = pins->pool->size;
    pins->bound = false;
    CPU_ZERO(&pins->allowed);
    add_own_mask(pins, pins->pool->master);
    for (int number = 1; number < pins->pool->slot_count; number++)
        if (number < pins->size || pins->pool->slots[number]->pinned)
            add_own_mask(pins, slot_thread(pins->pool->slots[number]));
    pins->mask_reads++;
    /* The last choice may have come before the threads' nodes were known. */
    if (regul_has_nodes && pins->cores > 1)
        choose_again(pins, pins->cores, -1);
    correct_choice(pins);
    if (pins->master_unbound && !master_slot(pins)->pinned)
        unpin(pins, master_slot(pins));
}

bool turns_read_masks(struct pins *pins, cpu_set_t *allowed)
{
    if (masks_are_current(pins))
        return false;
    pthread_mutex_lock(&pins->lock);
    read_masks(pins);
    *allowed = pins->allowed;
    pthread_mutex_unlock(&pins->lock);
    return true;
}

void turns_repin(struct pins *pins)
{
    if (!pins->cores && !pins->master_unbound)
        return;
    pthread_mutex_lock(&pins->lock);
    read_masks(pins);
    pin_again(pins);
    pthread_mutex_unlock(&pins->lock);
}

void turns_confine_locked(struct pins *pins, const cpu_set_t *cpus, int cores)
{
    if (CPU_EQUAL(cpus, &pins->confinement) && cores == pins->cores)
        return;
    pins->confinement = *cpus;
    pins->mask_reads++;
    if (pins->cores && cores != pins->cores)
        choose_again(pins, cores, -1);
    correct_choice(pins);
    if (pins->master_unbound && !master_slot(pins)->pinned)
        unpin(pins, master_slot(pins));
}

void turns_confine(struct pins *pins, const cpu_set_t *cpus)
{
    pthread_mutex_lock(&pins->lock);
    turns_confine_locked(pins, cpus ? cpus : &(cpu_set_t){0}, pins->cores);
    pthread_mutex_unlock(&pins->lock);
}

void turns_unpin_all_locked(struct pins *pins)
{
    for (int number = 0; number < pins->pool->slot_count; number++)
        if (pins->pool->slots[number]->pinned)
            unpin(pins, pins->pool->slots[number]);
    pins->cores = 0;
}

void turns_unpin_all(struct pins *pins)
{
    if (!pins->cores)
        return;
    pthread_mutex_lock(&pins->lock);
    turns_unpin_all_locked(pins);
    pthread_mutex_unlock(&pins->lock);
}

void turns_set_master_unbound(struct pins *pins, bool unbound)
{
    if (unbound == pins->master_unbound && (!unbound || pins->pool->master->affinity.imposed))
        return;
    pthread_mutex_lock(&pins->lock);
    pins->master_unbound = unbound;
    if (!master_slot(pins)->pinned)
        unpin(pins, master_slot(pins));
    pthread_mutex_unlock(&pins->lock);
}

void turns_stop(struct pins *pins)
{
    turns_unpin_all(pins);
    turns_set_master_unbound(pins, false);
}

void turns_place_carrier(struct pins *pins, struct thread_slot *slot, int carriers, int master_cpu)
{
    pthread_mutex_lock(&pins->lock);
    cpu_set_t cpus = usable_cpus(pins);
    struct thread_entry *entry = slot_thread(slot);
    regul_keep_fast(&cpus, carriers);
    if (CPU_COUNT(&pins->confinement) == 0)
        regul_keep_node(&cpus, regul_cpu_node(slot->cpu), 1);
    if (master_cpu >= 0 && CPU_COUNT(&cpus) > 1)
        CPU_CLR(master_cpu, &cpus);
    if (entry && (slot->placed || pins->bound || !CPU_EQUAL(&cpus, &pins->allowed)))
        slot->placed |= affinity_impose(entry, &cpus);
    pthread_mutex_unlock(&pins->lock);
}

void turns_release_carrier(struct pins *pins, struct thread_slot *slot)
{
    if (!slot->placed)
        return;
    pthread_mutex_lock(&pins->lock);
    if (!slot->pinned)
        unpin(pins, slot);
    slot->placed = false;
    pthread_mutex_unlock(&pins->lock);
}

void turns_release_carriers(struct pins *pins)
{
    for (int number = 1; number < pins->pool->slot_count; number++)
        turns_release_carrier(pins, pins->pool->slots[number]);
}

/* The master is unpinned between calls, so the CPU that the kernel has given it is a good place for the team.
 * Its mask is read in order to notice a change from outside the process. */
static void choose(struct pins *pins, int cores, int near_cpu)
{
    cpu_set_t own;
    if (!pins->pool->master || !affinity_read_own(pins->pool->master, &own)) {
        pins->refused = true;
        return;
    }
    read_masks(pins);
    if (pins->cores != cores || (near_cpu >= 0 && !CPU_ISSET(near_cpu, &pins->cpus)))
        choose_again(pins, cores, near_cpu);
}

void turns_prepare(struct pins *pins, int cores, bool workers_only)
{
    int cpu = sched_getcpu();
    pthread_mutex_lock(&pins->lock);
    if (!workers_only || pins->cores != cores || !CPU_ISSET(cpu, &pins->cpus))
        choose(pins, cores, cpu);
    pins->workers_only = workers_only;
    for (int number = 1; number < pins->pool->size && pins->cores; number++)
        if (!pins->pool->slots[number]->pinned)
            pin(pins, pins->pool->slots[number]);
    pthread_mutex_unlock(&pins->lock);
}

/* A thread that the runtime has only just started or placed adds its CPUs to the team's. Choosing again moves
 * every thread, so that waits until it doubles the chosen CPUs or completes them. */
void turns_pin_self(struct pins *pins, struct thread_slot *slot)
{
    if (slot == master_slot(pins) ? pins->workers_only : slot->pinned)
        return;
    pthread_mutex_lock(&pins->lock);
    if (pins->cores && !slot->pinned && slot != master_slot(pins)) {
        add_own_mask(pins, own_entry);
        if (CPU_COUNT(&pins->allowed) >= MIN(2 * CPU_COUNT(&pins->cpus), pins->cores))
            correct_choice(pins);
    }
    if (pins->cores)
        pin(pins, slot);
    pthread_mutex_unlock(&pins->lock);
}

void turns_unpin_slot(struct pins *pins, struct thread_slot *slot)
{
    if (!slot->pinned && slot != master_slot(pins))
        return;
    pthread_mutex_lock(&pins->lock);
    if (slot->pinned)
        unpin(pins, slot);
    pthread_mutex_unlock(&pins->lock);
}

void turns_unpin_master(struct pins *pins)
{
    GUARD(turns_master_freed, turns_unpin_slot(pins, master_slot(pins)));
}

static void pin_team(struct pins *pins, int cores, int size, int near_cpu)
{
    choose(pins, cores, near_cpu);
    pins->workers_only = false;
    for (int number = 0; number < size && pins->cores; number++)
        pin(pins, pins->pool->slots[number]);
}

void turns_pin_mid_call(struct pins *pins, int cores)
{
    pthread_mutex_lock(&pins->lock);
    if (pins->cores != cores || !master_slot(pins)->pinned)
        pin_team(pins, cores, pins->pool->size, sched_getcpu());
    pthread_mutex_unlock(&pins->lock);
}

void turns_pin_carried_locked(struct pins *pins, int cores, int size)
{
    pin_team(pins, cores, size, -1);
}

static bool other_cpus(cpu_set_t *others, const cpu_set_t *allowed)
{
    *others = *allowed;
    CPU_CLR(sched_getcpu(), others);
    return CPU_COUNT(others) > 0;
}

/* The threads would stay together on one CPU for a while. So the master moves to another: it alone is sure to
 * be running, and only a running thread moves at once. */
void turns_unpin_mid_call(struct pins *pins)
{
    pthread_mutex_lock(&pins->lock);
    cpu_set_t elsewhere;
    if (master_slot(pins)->pinned && !pins->bound && other_cpus(&elsewhere, &pins->allowed))
        affinity_impose(pins->pool->master, &elsewhere);
    if (pins->cores)
        turns_unpin_all_locked(pins);
    pthread_mutex_unlock(&pins->lock);
}

void turns_spread_workers(struct pins *pins, int size)
{
    cpu_set_t elsewhere, own;
    pthread_mutex_lock(&pins->lock);
    read_masks(pins);
    if (!pins->bound && other_cpus(&elsewhere, &pins->allowed))
        for (int number = 1; number < size; number++) {
            struct thread_slot *slot = pins->pool->slots[number];
            struct thread_entry *entry = slot_thread(slot);
            slot->spread = entry && affinity_read_own(entry, &own) && CPU_EQUAL(&own, &pins->allowed) &&
                           affinity_impose(entry, &elsewhere);
        }
    pthread_mutex_unlock(&pins->lock);
}

void turns_end_spread(struct thread_slot *slot)
{
    slot->spread = false;
    if (own_entry)
        affinity_restore(own_entry);
}

/* The lock's holder may be one of the threads that get no time, and then runs only once it is unpinned. */
void turns_move_to_idle(struct pins *pins, const cpu_set_t *idle, bool starved)
{
    if (pthread_mutex_trylock(&pins->lock) != 0) {
        if (starved)
            affinity_restore_all();
        return;
    }
    cpu_set_t free_cpus;
    CPU_AND(&free_cpus, idle, &pins->allowed);
    if (starved && CPU_COUNT(&free_cpus) == 0)
        CPU_XOR(&free_cpus, &pins->allowed, &pins->cpus);
    if (pins->cores && !pins->workers_only && !is_subset(&pins->cpus, idle) &&
        CPU_COUNT(&free_cpus) >= (pins->cores + 1) / 2)
        choose_among(pins, pins->cores, &free_cpus, -1);
    pthread_mutex_unlock(&pins->lock);
}
