#include "ompt_tool/turns.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "libregul/topology.h"
#include "libregul/util.h"
#include "ompt_tool/claims.h"
#include "ompt_tool/team.h"

/* A thread whose mask is no longer regul's has been placed by somebody else, and is left there. */
static bool restore(const struct pins *pins, pid_t tid)
{
    cpu_set_t now;
    return sched_getaffinity(tid, sizeof now, &now) == 0 && CPU_EQUAL(&now, &pins->cpus) &&
           sched_setaffinity(tid, sizeof pins->allowed, &pins->allowed) == 0;
}

static bool is_pinned(const struct pins *pins, pid_t tid)
{
    for (int i = 0; i < pins->count; i++)
        if (pins->others[i] == tid)
            return true;
    return tid == pins->master;
}

static void set_cpus(struct pins *pins, const cpu_set_t *cpus)
{
    pins->cpus = *cpus;
    for (int i = 0; i < pins->count; i++)
        sched_setaffinity(pins->others[i], sizeof *cpus, cpus);
    if (pins->master)
        sched_setaffinity(pins->master, sizeof *cpus, cpus);
}

void turns_release_locked(struct team *team)
{
    struct pins *pins = &team->pins;
    for (int i = 0; i < pins->count; i++)
        restore(pins, pins->others[i]);
    if (pins->master)
        restore(pins, pins->master);
    pins->cores = 0;
    pins->count = pins->master = 0;
}

void turns_release(struct team *team)
{
    if (!team->pins.cores)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&team->pins.lock);
    turns_release_locked(team);
    pthread_mutex_unlock(&team->pins.lock);
    errno = saved_errno;
}

/* The master is free between calls, so where the kernel has put it is a good place for the team. */
static void choose(struct team *team, pid_t master, int cores, int near_cpu)
{
    struct pins *pins = &team->pins;
    cpu_set_t allowed, chosen, preferred;
    if (sched_getaffinity(master, sizeof allowed, &allowed) < 0) {
        pins->refused = true;
        return;
    }
    if (!CPU_EQUAL(&allowed, &pins->allowed))
        turns_release_locked(team);
    pins->allowed = allowed;
    if (pins->cores == cores && (near_cpu < 0 || CPU_ISSET(near_cpu, &pins->cpus)))
        return;
    claims_preferred_cpus(&preferred);
    regul_choose_cpus(&chosen, cores, &allowed, &preferred, near_cpu);
    set_cpus(pins, &chosen);
    pins->cores = cores;
}

void turns_prepare(struct team *team, int cores, bool loose)
{
    struct pins *pins = &team->pins;
    int saved_errno = errno, cpu = sched_getcpu();
    pthread_mutex_lock(&pins->lock);
    if (!loose || pins->cores != cores || !CPU_ISSET(cpu, &pins->cpus))
        choose(team, 0, cores, cpu);
    pins->loose = loose;
    pthread_mutex_unlock(&pins->lock);
    errno = saved_errno;
}

void turns_gather(struct team *team, int cores, int size)
{
    if (team->pins.cores == cores && team->pins.master)
        return;
    pthread_mutex_lock(&team->pins.lock);
    if (!team->pins.starting) {
        if (team->pins.master)
            turns_release_locked(team);
        choose(team, 0, cores, sched_getcpu());
        team->pins.loose = false;
        for (int number = 0; number < size; number++)
            turns_pin(team, team->seats[number]->tid, number == 0);
    }
    pthread_mutex_unlock(&team->pins.lock);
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
    if (!pins->cores)
        return;
    pthread_mutex_lock(&pins->lock);
    cpu_set_t now, elsewhere;
    if (pins->master && other_cpus(&elsewhere, &pins->allowed) &&
        sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &pins->cpus) &&
        sched_setaffinity(0, sizeof elsewhere, &elsewhere) == 0)
        sched_setaffinity(0, sizeof pins->allowed, &pins->allowed);
    turns_release_locked(team);
    pthread_mutex_unlock(&pins->lock);
}

void turns_scatter(struct team *team, int size)
{
    struct pins *pins = &team->pins;
    int saved_errno = errno;
    cpu_set_t own, elsewhere;
    pthread_mutex_lock(&pins->lock);
    if (sched_getaffinity(0, sizeof own, &own) == 0 && other_cpus(&elsewhere, &own)) {
        pins->allowed = own;
        for (int number = 1; number < size; number++) {
            struct seat *seat = team->seats[number];
            pid_t tid = seat->tid;
            if (tid && sched_getaffinity(tid, sizeof own, &own) == 0 && CPU_EQUAL(&own, &pins->allowed))
                seat->scattered = sched_setaffinity(tid, sizeof elsewhere, &elsewhere) == 0;
        }
    }
    pthread_mutex_unlock(&pins->lock);
    errno = saved_errno;
}

void turns_settle(struct seat *seat)
{
    seat->scattered = false;
    sched_setaffinity(0, sizeof seat->team->pins.allowed, &seat->team->pins.allowed);
}

static bool remember(struct pins *pins, pid_t tid)
{
    if (pins->count == pins->capacity) {
        pid_t *more = reallocarray(pins->others, 2 * pins->capacity + 8, sizeof *more);
        if (!more)
            return false;
        pins->others = more;
        pins->capacity = 2 * pins->capacity + 8;
    }
    pins->others[pins->count++] = tid;
    return true;
}

void turns_pin(struct team *team, pid_t tid, bool master)
{
    struct pins *pins = &team->pins;
    if (!pins->cores || !tid || (!master && is_pinned(pins, tid)))
        return;
    cpu_set_t own;
    if (!master && (sched_getaffinity(tid, sizeof own, &own) < 0 || !CPU_EQUAL(&own, &pins->allowed))) {
        pins->refused = true;
        turns_release_locked(team);
        return;
    }
    if (master)
        pins->master = tid;
    if ((master || remember(pins, tid)) && sched_setaffinity(tid, sizeof pins->cpus, &pins->cpus) < 0)
        pins->refused = true;
}

void turns_join(struct team *team, bool master)
{
    if (master && team->pins.loose)
        return;
    pthread_mutex_lock(&team->pins.lock);
    turns_pin(team, self.seat->tid, master);
    pthread_mutex_unlock(&team->pins.lock);
}

void turns_confine(struct team *team, int cores)
{
    pid_t master = team->seats[0]->tid;
    if (master && !team->pins.starting) {
        choose(team, master, cores, -1);
        turns_pin(team, master, true);
    }
}

void turns_finish(struct team *team)
{
    struct pins *pins = &team->pins;
    int saved_errno = errno;
    pthread_mutex_lock(&pins->lock);
    if (pins->master)
        restore(pins, pins->master);
    pins->master = 0;
    pthread_mutex_unlock(&pins->lock);
    errno = saved_errno;
}

bool turns_suspend(const struct team *team)
{
    return team->pins.cores && restore(&team->pins, 0);
}

bool turns_begin_start(struct team *team)
{
    pthread_mutex_lock(&team->pins.lock);
    team->pins.starting++;
    bool was_pinned = turns_suspend(team);
    pthread_mutex_unlock(&team->pins.lock);
    return was_pinned;
}

void turns_end_start(struct team *team, bool was_pinned)
{
    struct pins *pins = &team->pins;
    int saved_errno = errno;
    pthread_mutex_lock(&pins->lock);
    pins->starting--;
    if (was_pinned && is_pinned(pins, gettid()))
        sched_setaffinity(0, sizeof pins->cpus, &pins->cpus);
    pthread_mutex_unlock(&pins->lock);
    errno = saved_errno;
}

void turns_move(struct team *team, const cpu_set_t *idle)
{
    struct pins *pins = &team->pins;
    pthread_mutex_lock(&pins->lock);
    cpu_set_t free_cpus, chosen;
    CPU_AND(&free_cpus, idle, &pins->allowed);
    if (pins->cores && !pins->loose && !pins->starting && CPU_COUNT(&free_cpus) >= (pins->cores + 1) / 2) {
        regul_choose_cpus(&chosen, pins->cores, &pins->allowed, &free_cpus, -1);
        set_cpus(pins, &chosen);
    }
    pthread_mutex_unlock(&pins->lock);
}

void turns_forget_thread(struct team *team)
{
    struct pins *pins = &team->pins;
    pid_t tid = gettid();
    pthread_mutex_lock(&pins->lock);
    for (int i = 0; i < pins->count; i++)
        if (pins->others[i] == tid)
            pins->others[i] = pins->others[--pins->count];
    pthread_mutex_unlock(&pins->lock);
}

void turns_after_fork(struct team *team)
{
    struct pins *pins = &team->pins;
    if (pins->cores)
        restore(pins, 0);
    pins->cores = 0;
    pins->count = pins->master = 0;
}
