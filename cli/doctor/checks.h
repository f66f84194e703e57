/* The checks of 'regul doctor'. Each looks at one thing and changes nothing. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "calib/layout.h"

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
    void (*run)(struct doctor_finding *finding, const struct calib_layout *layout);
};

/* Ends with an entry that has no name. */
extern const struct doctor_check doctor_checks[];
