/* Turns the cores that each call needs into claims that last for a phase. A call that needs more gets them at
 * once, and cores are given up only after a minimum stay. Pure, and free of floating point. */
#ifndef REGUL_POLICY_LENDING_H
#define REGUL_POLICY_LENDING_H

#include <stdbool.h>
#include <stdint.h>

struct regul_lending {
    int claimed;           /* 0 before the first call */
    int peak;              /* the most that a call has needed since calm_since_ns */
    int64_t calm_since_ns; /* when the first call that needed less than the claim began, or 0 */
    int64_t lent_at_ns;
    int64_t stay_ns; /* grows while loans turn out too short to use */
};

/* Takes in a call that is about to start. Returns whether the claim has changed. A trial claims what it
 * needs, but says nothing about the length of phases. */
bool regul_lending_call(struct regul_lending *lending, int cores, bool trial, int64_t expected_ns,
                        int64_t now_ns);

#endif
