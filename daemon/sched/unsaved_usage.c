#include "daemon/sched/unsaved_usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct unsaved_program *find(const struct unsaved_usage *unsaved, const char *name)
{
    for (int i = 0; i < unsaved->count; i++)
        if (strcmp(unsaved->programs[i].name, name) == 0)
            return &unsaved->programs[i];
    return NULL;
}

static struct unsaved_program *append(struct unsaved_usage *unsaved, const char *name)
{
    struct unsaved_program *larger = reallocarray(unsaved->programs, unsaved->count + 1, sizeof *larger);
    if (!larger)
        return NULL;
    unsaved->programs = larger;
    struct unsaved_program *program = memset(&larger[unsaved->count++], 0, sizeof *larger);
    snprintf(program->name, sizeof program->name, "%s", name);
    return program;
}

void unsaved_usage_take(struct unsaved_usage *unsaved, const char *name, struct regul_usage *usage)
{
    if (!*name || (unsaved->count >= REGUL_USAGE_PROGRAMS && !find(unsaved, name)))
        name = REGUL_USAGE_OTHERS;
    struct unsaved_program *program = find(unsaved, name);
    if (!program && !(program = append(unsaved, name)))
        return;
    regul_usage_add(&program->usage, usage);
    *usage = (struct regul_usage){0};
}
