/* The checks of 'regul doctor'. Each looks at one thing and changes nothing. */
#pragma once

#include "cli/doctor/finding.h"

struct doctor_check {
    const char *name;
    void (*run)(struct doctor_finding *finding);
};

/* Run them in this order. The last entry has no name. */
extern const struct doctor_check doctor_checks[];
