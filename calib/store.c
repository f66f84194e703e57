#include "calib/store.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libregul/model_file.h"

static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Finds the file that path leads to, and creates a new one beside it. Returns its descriptor or -errno. */
static int open_draft(const char *path, char target[static PATH_MAX], char draft[static PATH_MAX])
{
    if (!realpath(path, target))
        snprintf(target, PATH_MAX, "%s", path);
    if (snprintf(draft, PATH_MAX, "%s.XXXXXX", target) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, 0666 & ~mask);
    return fd;
}

int calib_can_replace(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return -EISDIR;
    if (!*path || is_special(path))
        return access(path, W_OK) < 0 ? -errno : 0;
    char target[PATH_MAX], draft[PATH_MAX];
    int fd = open_draft(path, target, draft);
    if (fd < 0)
        return fd;
    close(fd);
    unlink(draft);
    return 0;
}

static int write_and_close(int fd, const char *text)
{
    int result = dprintf(fd, "%s\n", text) < 0 || (fsync(fd) < 0 && errno != EINVAL) ? -errno : 0;
    return close(fd) < 0 && result == 0 ? -errno : result;
}

int calib_replace_file(const char *path, const char *text)
{
    if (is_special(path)) {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        return fd < 0 ? -errno : write_and_close(fd, text);
    }
    sigset_t all, before; /* so that Ctrl-C leaves no draft behind */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    char target[PATH_MAX], draft[PATH_MAX];
    int result = open_draft(path, target, draft);
    if (result >= 0) {
        result = write_and_close(result, text);
        if (result == 0 && rename(draft, target) < 0)
            result = -errno;
        if (result < 0)
            unlink(draft);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

static json_t *describe_costs(const struct regul_model *model)
{
    json_t *costs = json_object();
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        if (model->cost_ns[way] > 0)
            json_object_set_new(costs, regul_model_cost_names[way], json_real(model->cost_ns[way]));
    return costs;
}

static json_t *describe_counter(const struct regul_model *model)
{
    if (!model->event[0])
        return json_null();
    json_t *cores = json_array(), *lines = json_array();
    for (int read = 0; read < model->counts; read++) {
        json_array_append_new(cores, json_integer(model->cores[read]));
        for (int count = 1; count < model->counts; count++) {
            const struct regul_model_line *line = &model->line[read][count];
            json_array_append_new(lines, json_pack("{si si sf sf sf sf sf}", "read_on", model->cores[read],
                                                   "cores", model->cores[count], "intercept", line->intercept,
                                                   "slope", line->slope, "floor", line->floor, "ceiling",
                                                   line->ceiling, "error", line->error));
        }
    }
    return json_pack("{ss ss sf so so}", "event", model->event, "kernel_event", model->kernel_event, "error",
                     model->error, "cores", cores, "lines", lines);
}

int calib_store_model(const char *path, const struct regul_model *model)
{
    struct regul_fingerprint machine;
    regul_fingerprint_read(&machine);
    char created[32];
    strftime(created, sizeof created, "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){time(NULL)}));
    json_t *root = json_pack("{ss si ss s{ss ss si} so so}", "format", REGUL_MODEL_FORMAT, "version",
                             REGUL_MODEL_VERSION, "created", created, "machine", "cpu", machine.cpu, "id",
                             machine.id, "cpus", machine.cpus, "costs_ns", describe_costs(model), "counter",
                             describe_counter(model));
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    int result = text ? calib_replace_file(path, text) : -EINVAL;
    free(text);
    json_decref(root);
    return result;
}
