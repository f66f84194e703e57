/* A user's usage that has not yet been written to the history, by program. It needs the state lock. */
#pragma once

#include "libregul/ipc/requests.h"

struct unsaved_usage {
    struct unsaved_program {
        char name[64];
        struct regul_usage usage; /* its uid and program are not set */
    } * programs;
    int count; /* at most REGUL_USAGE_PROGRAMS, and one for all others */
};

/* Adds the usage, and sets it to zero. Without memory it changes nothing. */
void unsaved_usage_take(struct unsaved_usage *unsaved, const char *name, struct regul_usage *usage);
