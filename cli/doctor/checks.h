/* The checks of 'regul doctor'. Each looks at one thing and changes nothing. */
#pragma once

#include <jansson.h>
#include <limits.h>

enum doctor_status {
    DOCTOR_OK,
    DOCTOR_NOTE,    /* regul works, but some feature is limited */
    DOCTOR_PROBLEM, /* something is broken */
};

struct doctor_finding {
    enum doctor_status status;
    char summary[2 * PATH_MAX];
    const char *advice; /* what to do about it, or NULL */
    json_t *facts;      /* an object for scripts, which the check adds to */
};

struct doctor_check {
    const char *name;
    void (*run)(struct doctor_finding *finding);
};

/* Run them in this order. The last entry has no name. */
extern const struct doctor_check doctor_checks[];
