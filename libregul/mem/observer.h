/* How libregul.so reports events to the library that 'regul mem' preloads. In any other process nothing
 * defines the observer, and each call below is one test of a constant. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each function preserves errno. A team is identified by any address that is unique to it in the process. */
struct regul_observer {
    void (*call)(const void *team, const void *code, int64_t now_ns);
    void (*team_member)(const void *team, int number);
    void (*name)(const void *start, size_t length, const char *name);
};

extern const struct regul_observer regul_observer_1 __attribute__((weak, visibility("default")));

/* The master begins a call of the region with that code, or ends its call if code is NULL. The time is
 * 0 if the call is not timed. */
static inline void regul_observe_call(const void *team, const void *code, int64_t now_ns)
{
    if (&regul_observer_1)
        regul_observer_1.call(team, code, now_ns);
}

/* From now on the calling thread has that number in the team. */
static inline void regul_observe_team_member(const void *team, int number)
{
    if (&regul_observer_1)
        regul_observer_1.team_member(team, number);
}
