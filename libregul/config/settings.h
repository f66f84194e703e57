/* The settings for one program. One table serves the options of 'regul run' and the REGUL_* variables. */
#pragma once

#include <stddef.h>

#include "libregul/policy/types.h"

/* These apply to a single recorded run, so they are not in the table and cannot be set in regul.conf. */
#define REGUL_OUT_VARIABLE "REGUL_OUT"
#define REGUL_TRACE_VARIABLE "REGUL_TRACE"
#define REGUL_FILTER_VARIABLE "REGUL_FILTER"
#define REGUL_COUNTERS_VARIABLE "REGUL_COUNTERS"

/* Holds the run directory's absolute path. Every process that inherits it records there. */
#define REGUL_RUN_VARIABLE "REGUL_RUN"

struct regul_settings {
    int cores; /* 0 leaves the choice to the controller */
    enum regul_fold fold;
    enum regul_estimator estimator;
    double min_gain;
    double max_slowdown_percent; /* negative when the user set none */
    bool observe;
    bool shrink;
    bool quiet;
    bool forget;     /* neither read nor write the decision cache */
    bool unbalanced; /* MPI ranks neither sleep nor share their cores */
    bool fit;        /* the default team is to match the usable cores */
    bool record;     /* the process records into a run directory */
};

struct regul_setting {
    const char *option;   /* without the dashes */
    const char *variable; /* carries it from 'regul run' to the library */
    const char *value;    /* the value's name in the help, or NULL for a switch, which takes "1" */
    const char *expected; /* completes "expected ..." in an error */
    const char *help;
    bool (*parse)(struct regul_settings *settings, const char *text); /* false if the text is not valid */
};

/* Ends with an entry that has no option. */
extern const struct regul_setting regul_setting_table[];

extern const struct regul_settings regul_default_settings;

/* Returns a variable's value, or NULL if it is unset or empty. */
const char *regul_variable(const char *name);

/* Applies the REGUL_* variables that are set and not empty. Returns 0, or -EINVAL with a message in error. */
int regul_settings_from_environment(struct regul_settings *settings, char *error, size_t size);

/* Returns what is contradictory in the settings, or NULL. */
const char *regul_settings_conflict(const struct regul_settings *settings);

/* Reads a text that is just a number such as "0.4", whatever the locale. It takes no sign or exponent. */
bool regul_parse_decimal(const char *text, double *value);

/* Reads 1, 0, yes, no, true, false, on or off, in any letter case. */
bool regul_parse_switch(const char *text, bool *value);
