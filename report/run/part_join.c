/* Joins the parts' events into one archive. Their files are hard-linked, so the time does not grow with the
 * events. The archive is built in a draft folder, and its anchor file is moved into place last. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "report/run/part.h"
#include "report/run/part_definitions.h"

#define DRAFT_FOLDER ".joining"

static json_t *load_part(struct regul_run *run, size_t index)
{
    char path[PATH_MAX];
    regul_run_path(path, "%s/parts/%s/trace.json", run->folder, run->parts[index]->d_name);
    json_t *part = run_load(run, path, "regul events");
    if (part && (!json_is_array(json_object_get(part, "events")) || integer_in(part, "rank") < 0 ||
                 integer_in(part, "rank") >= integer_in(part, "ranks") ||
                 integer_in(part, "ranks") > REGUL_MAX_RANKS)) {
        run_fail(run, "%s is damaged", path);
        json_decref(part);
        return NULL;
    }
    return part;
}

static int by_rank(const void *left, const void *right)
{
    static const char *const fields[] = {"rank", "first", "pid"};
    for (size_t i = 0; i < REGUL_COUNT(fields); i++) {
        json_int_t a = integer_in(*(json_t *const *)left, fields[i]),
                   b = integer_in(*(json_t *const *)right, fields[i]);
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

/* Loads the trace.json of each part that has one, without its large arrays, and sorts them by rank. */
static bool load_part_headers(struct regul_run *run, json_t **parts, size_t *count, size_t *locations)
{
    for (size_t i = 0; i < run->part_count; i++) {
        char path[PATH_MAX];
        if (!regul_run_path(path, "%s/parts/%s/trace.json", run->folder, run->parts[i]->d_name) ||
            access(path, F_OK) < 0)
            continue;
        json_t *part = load_part(run, i);
        if (!part)
            return false;
        json_object_del(part, "paths");
        json_object_del(part, "roles");
        json_object_del(part, "communicators");
        json_object_del(part, "windows");
        json_object_del(part, "groups");
        json_object_set_new(part, "index", json_integer((json_int_t)i));
        *locations += json_array_size(json_object_get(part, "events"));
        parts[(*count)++] = part;
    }
    qsort(parts, *count, sizeof(json_t *), by_rank);
    return true;
}

static bool link_events(struct regul_run *run, const json_t *part)
{
    for (size_t i = 0; i < json_array_size(json_object_get(part, "events")); i++) {
        char from[PATH_MAX], to[PATH_MAX];
        regul_run_path(from, "%s/parts/%s/trace/%zu.evt", run->folder,
                       run->parts[integer_in(part, "index")]->d_name, i);
        regul_run_path(to, "%s/" DRAFT_FOLDER "/traces/%zu.evt", run->folder,
                       (size_t)integer_in(part, "location") + i);
        if (link(from, to) < 0 && rename(from, to) < 0) /* some file systems have no links */
            return run_fail(run, "cannot move %s: %s", from, strerror(errno));
    }
    return true;
}

static bool write_archive(struct regul_run *run, json_t **parts, size_t count, size_t locations)
{
    char folder[PATH_MAX];
    struct join join;
    regul_run_path(folder, "%s/" DRAFT_FOLDER, run->folder);
    run_remove(run->folder, DRAFT_FOLDER);
    run_fail(run, "cannot write the trace in %s", folder); /* the default error */
    bool written = join_begin(&join, folder, parts, count, locations);
    for (size_t i = 0; i < count && written; i++) {
        json_t *whole = load_part(run, integer_in(parts[i], "index"));
        written = whole && json_object_update(whole, parts[i]) == 0 && join_part(&join, whole) &&
                  link_events(run, whole);
        json_decref(whole);
    }
    return join_end(&join) && written;
}

static bool publish(struct regul_run *run)
{
    static const char *const names[] = {"traces", "traces.def", "traces.otf2"};
    for (size_t i = 0; i < REGUL_COUNT(names); i++) {
        char from[PATH_MAX], to[PATH_MAX];
        regul_run_path(from, "%s/" DRAFT_FOLDER "/%s", run->folder, names[i]);
        regul_run_path(to, "%s/%s", run->folder, names[i]);
        run_remove(run->folder, names[i]); /* what an interrupted join has left */
        if (rename(from, to) < 0)
            return run_fail(run, "cannot write %s: %s", to, strerror(errno));
    }
    run_remove(run->folder, DRAFT_FOLDER);
    return true;
}

bool part_join_traces(struct regul_run *run)
{
    size_t count = 0, locations = 0;
    json_t **parts = calloc(run->part_count + 1, sizeof(json_t *));
    if (!parts)
        return run_fail(run, "cannot join the trace in %s: %s", run->folder, strerror(errno));
    bool joined = load_part_headers(run, parts, &count, &locations) &&
                  (!count || (write_archive(run, parts, count, locations) && publish(run)));
    for (size_t i = 0; i < count; i++) {
        char folder[PATH_MAX];
        if (joined && regul_run_path(folder, "%s/parts/%s", run->folder,
                                     run->parts[integer_in(parts[i], "index")]->d_name)) {
            run_remove(folder, "trace.json");
            run_remove(folder, "trace");
        }
        json_decref(parts[i]);
    }
    free(parts);
    return joined;
}
