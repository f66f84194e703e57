/* Loads, saves and removes single files of a run directory. */
#pragma once

#include <dirent.h>
#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

#define REGUL_RUN_ERROR_SIZE (PATH_MAX + 256)

struct regul_run {
    char folder[PATH_MAX];
    json_t *header;        /* run.json */
    struct dirent **parts; /* the entries of parts/, sorted */
    size_t part_count;
    char trace[PATH_MAX];             /* the OTF2 anchor, or "" */
    char error[REGUL_RUN_ERROR_SIZE]; /* after a failure */
};

/* On failure these set the run's error, and return false or NULL. run_save replaces a file atomically. */
bool run_fail(struct regul_run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
json_t *run_load(struct regul_run *run, const char *path, const char *format);
bool run_save(struct regul_run *run, const char *path, const json_t *document);

/* Removes a file, or a folder and its contents, if it exists. Use it only on what regul created. */
void run_remove(const char *folder, const char *name);
