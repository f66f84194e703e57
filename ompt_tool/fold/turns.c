#include "ompt_tool/fold/turns.h"

#include "libregul/base/util.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/team.h"

static struct thread_entry *entry_of(const struct thread_slot *slot)
{
    return slot == slot->team->slots[0] ? slot->team->master : team_slot_entry(slot);
}

static bool is_subset(const cpu_set_t *part, const cpu_set_t *whole)
{
    cpu_set_t both;
    CPU_AND(&both, part, whole);
    return CPU_EQUAL(&both, part);
}

static void unpin(struct thread_slot *slot)
{
    struct team *team = slot->team;
    struct thread_entry *entry = entry_of(slot);
    if (entry && entry == team->master && team->pins.roaming)
        affinity_impose(entry, &team->pins.allowed);
    else if (entry)
        affinity_restore(entry);
    slot->pinned = false;
}

static void pin(struct thread_slot *slot)
{
    struct pins *pins = &slot->team->pins;
    struct thread_entry *entry = entry_of(slot);
    slot->pinned = entry && affinity_impose(entry, &pins->cpus);
    if (!slot->pinned && entry && entry == own_entry) /* any other thread may just have ended */
        pins->refused = true;
}

static void pin_again(struct team *team)
{
    for (int number = 0; number < team->slot_count; number++)
        if (team->slots[number]->pinned)
            pin(team->slots[number]);
}

static void choose_anew(struct team *team, int cores, int near_cpu)
{
    struct pins *pins = &team->pins;
    cpu_set_t preferred;
    claims_preferred_cpus(&preferred);
    regul_choose_cpus(&pins->cpus, cores, &pins->allowed, &preferred, near_cpu);
    pins->cores = cores;
    pin_again(team);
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

/* Keeps the choice within the allowed CPUs, and as large as they permit. */
static void correct_choice(struct team *team)
{
    struct pins *pins = &team->pins;
    if (pins->cores && (!is_subset(&pins->cpus, &pins->allowed) ||
                        CPU_COUNT(&pins->cpus) < MIN(pins->cores, CPU_COUNT(&pins->allowed))))
        choose_anew(team, pins->cores, -1);
}

static bool survey_is_current(const struct team *team)
{
    return team->pins.epoch == affinity_epoch && team->pins.size == team->pool_size;
}

static void survey(struct team *team)
{
    struct pins *pins = &team->pins;
    if (survey_is_current(team))
        return;
    pins->epoch = affinity_epoch;
    pins->size = team->pool_size;
    pins->bound = false;
    CPU_ZERO(&pins->allowed);
    add_own_mask(pins, team->master);
    for (int number = 1; number < team->slot_count; number++)
        if (number < pins->size || team->slots[number]->pinned)
            add_own_mask(pins, team_slot_entry(team->slots[number]));
    pins->surveys++;
    correct_choice(team);
    if (pins->roaming && !team->slots[0]->pinned)
        unpin(team->slots[0]);
}

bool turns_survey(struct team *team)
{
    if (survey_is_current(team))
        return false;
    pthread_mutex_lock(&team->pins.lock);
    survey(team);
    pthread_mutex_unlock(&team->pins.lock);
    return true;
}

void turns_follow_masks(void)
{
    for (struct team *team = all_teams; team; team = team->next) {
        if (!team->pins.cores && !team->pins.roaming)
            continue;
        pthread_mutex_lock(&team->pins.lock);
        survey(team);
        pin_again(team);
        pthread_mutex_unlock(&team->pins.lock);
    }
}

void turns_release_locked(struct team *team)
{
    for (int number = 0; number < team->slot_count; number++)
        if (team->slots[number]->pinned)
            unpin(team->slots[number]);
    team->pins.cores = 0;
}

void turns_release(struct team *team)
{
    if (!team->pins.cores)
        return;
    pthread_mutex_lock(&team->pins.lock);
    turns_release_locked(team);
    pthread_mutex_unlock(&team->pins.lock);
}

void turns_set_roaming(struct team *team, bool roaming)
{
    if (roaming == team->pins.roaming && (!roaming || team->master->affinity.imposed))
        return;
    pthread_mutex_lock(&team->pins.lock);
    team->pins.roaming = roaming;
    if (!team->slots[0]->pinned)
        unpin(team->slots[0]);
    pthread_mutex_unlock(&team->pins.lock);
}

void turns_stop(struct team *team)
{
    turns_release(team);
    turns_set_roaming(team, false);
}

unsigned turns_place_helper(struct team *team)
{
    pthread_mutex_lock(&team->pins.lock);
    unsigned surveys = team->pins.surveys;
    if (own_entry)
        affinity_impose(own_entry, &team->pins.allowed);
    pthread_mutex_unlock(&team->pins.lock);
    return surveys;
}

/* The master is free between calls, so where the kernel has put it is a good place for the team. Reading its
 * mask notices a change from outside the process. */
static void choose(struct team *team, int cores, int near_cpu)
{
    struct pins *pins = &team->pins;
    cpu_set_t own;
    if (!team->master || !affinity_read_own(team->master, &own)) {
        pins->refused = true;
        return;
    }
    survey(team);
    if (pins->cores != cores || (near_cpu >= 0 && !CPU_ISSET(near_cpu, &pins->cpus)))
        choose_anew(team, cores, near_cpu);
}

void turns_prepare(struct team *team, int cores, bool loose)
{
    struct pins *pins = &team->pins;
    int cpu = sched_getcpu();
    pthread_mutex_lock(&pins->lock);
    if (!loose || pins->cores != cores || !CPU_ISSET(cpu, &pins->cpus))
        choose(team, cores, cpu);
    pins->loose = loose;
    pthread_mutex_unlock(&pins->lock);
}

/* A thread that the runtime has only just started or placed adds its CPUs to the team's. */
void turns_join(struct thread_slot *slot)
{
    struct team *team = slot->team;
    struct pins *pins = &team->pins;
    if (slot == team->slots[0] && pins->loose)
        return;
    pthread_mutex_lock(&pins->lock);
    if (pins->cores && !slot->pinned && slot != team->slots[0]) {
        add_own_mask(pins, own_entry);
        correct_choice(team);
    }
    if (pins->cores)
        pin(slot);
    pthread_mutex_unlock(&pins->lock);
}

void turns_vacate(struct thread_slot *slot)
{
    pthread_mutex_lock(&slot->team->pins.lock);
    if (slot->pinned)
        unpin(slot);
    pthread_mutex_unlock(&slot->team->pins.lock);
}

void turns_finish(struct team *team)
{
    turns_vacate(team->slots[0]);
}

static void pin_team(struct team *team, int cores, int size, int near_cpu)
{
    choose(team, cores, near_cpu);
    team->pins.loose = false;
    for (int number = 0; number < size && team->pins.cores; number++)
        pin(team->slots[number]);
}

void turns_gather(struct team *team, int cores, int size)
{
    pthread_mutex_lock(&team->pins.lock);
    team->pool_size = size; /* this may be the team's first call */
    if (team->pins.cores != cores || !team->slots[0]->pinned)
        pin_team(team, cores, size, sched_getcpu());
    pthread_mutex_unlock(&team->pins.lock);
}

void turns_confine(struct team *team, int cores)
{
    pin_team(team, cores, team->carry.size, -1);
}

static bool other_cpus(cpu_set_t *others, const cpu_set_t *allowed)
{
    *others = *allowed;
    CPU_CLR(sched_getcpu(), others);
    return CPU_COUNT(others) > 0;
}

/* The master leaves, since it alone is sure to be running, and only a running thread moves at once. */
void turns_disband(struct team *team)
{
    struct pins *pins = &team->pins;
    pthread_mutex_lock(&pins->lock);
    cpu_set_t elsewhere;
    if (team->slots[0]->pinned && !pins->bound && other_cpus(&elsewhere, &pins->allowed))
        affinity_impose(team->master, &elsewhere);
    if (pins->cores)
        turns_release_locked(team);
    pthread_mutex_unlock(&pins->lock);
}

void turns_scatter(struct team *team, int size)
{
    struct pins *pins = &team->pins;
    cpu_set_t elsewhere, own;
    pthread_mutex_lock(&pins->lock);
    survey(team);
    if (!pins->bound && other_cpus(&elsewhere, &pins->allowed))
        for (int number = 1; number < size; number++) {
            struct thread_slot *slot = team->slots[number];
            struct thread_entry *entry = team_slot_entry(slot);
            slot->scattered = entry && affinity_read_own(entry, &own) && CPU_EQUAL(&own, &pins->allowed) &&
                              affinity_impose(entry, &elsewhere);
        }
    pthread_mutex_unlock(&pins->lock);
}

void turns_settle(struct thread_slot *slot)
{
    slot->scattered = false;
    if (own_entry)
        affinity_restore(own_entry);
}

void turns_move(struct team *team, const cpu_set_t *idle)
{
    struct pins *pins = &team->pins;
    pthread_mutex_lock(&pins->lock);
    cpu_set_t free_cpus;
    CPU_AND(&free_cpus, idle, &pins->allowed);
    if (pins->cores && !pins->loose && CPU_COUNT(&free_cpus) >= (pins->cores + 1) / 2) {
        regul_choose_cpus(&pins->cpus, pins->cores, &pins->allowed, &free_cpus, -1);
        pin_again(team);
    }
    pthread_mutex_unlock(&pins->lock);
}
