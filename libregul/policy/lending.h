/* Smooths the cores that single calls need into the claim that is sent to the daemon. The claim rises at
 * once, but falls only if calls are expected to need less for a hold time. A run of such calls is a low
 * phase. It is expected to last as long as the last one that began with the same region. Pure, and free of
 * floating point. */
#pragma once

#include "libregul/policy/backoff.h"

#define REGUL_LOW_PHASES 16

struct regul_lending {
    int claimed;          /* 0 before the first call */
    int peak;             /* the most that a call has needed since low_since_ns */
    int64_t low_since_ns; /* when the first call that needed less than the claim began, or 0 */
    int64_t lent_at_ns;
    struct regul_backoff hold; /* grows whenever lent cores are taken back too soon to have been of use */
    int64_t phase_began_ns;    /* of the low phase */
    int phase_cores;           /* the claim before it, or 0 outside one. A call that needs as many ends it */
    struct regul_low_phase {
        uintptr_t region; /* with which it began */
        int64_t length_ns;
    } phases[REGUL_LOW_PHASES]; /* the latest first */
};

struct regul_lending_call {
    uintptr_t region; /* any number that identifies it */
    int cores;
    bool trial;          /* it raises the claim like any call, but affects no hold time and ends no phase */
    int64_t expected_ns; /* of the call */
    bool remembered;     /* an earlier run or the user chose its cores, so its first phase is taken to last */
};

/* Call it before each call of a region. Returns whether the claim has changed. */
bool regul_lending_update(struct regul_lending *lending, struct regul_lending_call call, int64_t now_ns);
