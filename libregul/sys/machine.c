#include "libregul/sys/machine.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/sys/launcher.h"

static bool has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (strncmp(at, word, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

static bool read_in(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX &&
           regul_read_file(path, text, size) > 0;
}

static double quota_of(const char *folder, bool unified)
{
    char text[64], *rest;
    if (!read_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text))
        return 0;
    long long quota_us = strtoll(text, &rest, 10); /* "max" reads as 0 */
    if (!unified && (quota_us <= 0 || !read_in(folder, "cpu.cfs_period_us", rest = text, sizeof text)))
        return 0;
    long long period_us = strtoll(rest, NULL, 10);
    return quota_us > 0 && period_us > 0 ? (double)quota_us / period_us : 0;
}

static FILE *open_proc(const char *root, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/%s", root, name);
    return fopen(path, "re");
}

/* Finds the process's group in the hierarchy that holds the cpu controller: version 1's if there is one. */
static bool find_group(const char *root, char group[static PATH_MAX], bool *unified)
{
    FILE *file = open_proc(root, "cgroup");
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while ((!found || *unified) && getline(&line, &capacity, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || has_word(controllers, "cpu"))) {
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
            *unified = !*controllers;
            found = true;
        }
    }
    free(line);
    fclose(file);
    return found;
}

/* Writes the group's folder if this line of mountinfo shows it. Returns the mount point's length, or 0. */
static size_t folder_in_mount(char *line, const char *root, const char *group, bool unified,
                              char folder[static PATH_MAX])
{
    char *tail = strstr(line, " - "), *field[5];
    if (!tail)
        return 0;
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (!tail || strcmp(type, unified ? "cgroup2" : "cgroup") != 0 ||
        (!unified && !has_word(strsep(&tail, "\n"), "cpu")))
        return 0;
    for (size_t i = 0; i < REGUL_COUNT(field); i++)
        if (!(field[i] = strsep(&line, " ")))
            return 0;
    /* A container mounts only its own part of the hierarchy. */
    size_t hidden = strcmp(field[3], "/") == 0 ? 0 : strlen(field[3]);
    if (strncmp(group, field[3], hidden) != 0 || (group[hidden] && group[hidden] != '/') ||
        snprintf(folder, PATH_MAX, "%s%s%s", root, field[4], group + hidden) >= PATH_MAX)
        return 0;
    return strlen(root) + strlen(field[4]);
}

double regul_cgroup_quota(const char *root)
{
    char group[PATH_MAX], folder[PATH_MAX];
    bool unified = false;
    FILE *mounts = find_group(root, group, &unified) ? open_proc(root, "mountinfo") : NULL;
    if (!mounts)
        return 0;
    char *line = NULL;
    size_t capacity = 0, top = 0;
    while (!top && getline(&line, &capacity, mounts) > 0)
        top = folder_in_mount(line, root, group, unified, folder);
    free(line);
    fclose(mounts);

    double tightest = 0;
    for (char *end = top ? strchr(folder, '\0') : NULL; end && end >= folder + top;
         end = strrchr(folder, '/')) {
        *end = '\0';
        double quota = quota_of(folder, unified);
        if (quota > 0 && (tightest == 0 || quota < tightest))
            tightest = quota;
    }
    return tightest;
}

int regul_machine_read(struct regul_machine *machine)
{
    if (sched_getaffinity(0, sizeof machine->allowed, &machine->allowed) < 0)
        return -errno;
    regul_machine_count(machine);
    return 0;
}

void regul_machine_count(struct regul_machine *machine)
{
    machine->cpus = machine->usable = CPU_COUNT(&machine->allowed);
    machine->quota = regul_cgroup_quota("");
    int allotted = regul_launcher_allotted_cpus();
    machine->allotted = allotted < machine->cpus ? allotted : 0;
    if (machine->allotted && (machine->quota <= 0 || allotted < machine->quota))
        machine->quota = allotted;
    if (machine->quota > 0 && machine->quota < machine->cpus)
        machine->usable = MAX((int)(machine->quota + 0.99), 1);
}
