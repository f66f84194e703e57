/* What one check of 'regul doctor' found. */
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

void finding_append(struct doctor_finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Keeps the most severe advice, and the first of equally severe ones. */
void finding_advise(struct doctor_finding *finding, enum doctor_status status, const char *advice);

void finding_set_fact(struct doctor_finding *finding, const char *name, json_t *value);

/* Makes the text printable in place. Empty text becomes null. */
json_t *finding_text_or_null(char *text);
