/* Smooths the cores that single calls need into the claim that is sent to the daemon. The claim rises at
 * once, but falls only after calls have needed less for a hold time. Pure, and free of floating point. */
#pragma once

#include "libregul/policy/backoff.h"

struct regul_lending {
    int claimed;          /* 0 before the first call */
    int peak;             /* the most that a call has needed since low_since_ns */
    int64_t low_since_ns; /* when the first call that needed less than the claim began, or 0 */
    int64_t lent_at_ns;
    struct regul_backoff hold; /* grows whenever lent cores are taken back too soon to have been of use */
};

/* Call it before each call of a region. Returns whether the claim has changed. A trial raises the claim like
 * any call, but does not affect the hold time. */
bool regul_lending_call(struct regul_lending *lending, int cores, bool trial, int64_t expected_ns,
                        int64_t now_ns);
