#include "libregul/store/model_file.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/bundled.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/private_library.h"
#include "libregul/base/util.h"
#include "libregul/sys/pmu.h"

#define MAX_FILE_BYTES (1 << 20)

#define FUNCTIONS(X) X(json_loadb) X(json_unpack) X(json_array_size) X(json_array_get) X(json_delete)

static struct {
    FUNCTIONS(REGUL_FUNCTION_FIELD)
} functions;

const char *const regul_model_cost_names[REGUL_WAY_COUNT] = {
    [REGUL_WAY_PARALLEL] = "fork",
    [REGUL_WAY_TURNS] = "turns",
    [REGUL_WAY_CARRY] = "carry",
    [REGUL_WAY_SHRINK] = "shrink",
};

/* Appends the value of cpuinfo's first line with this key, after a dash unless it is the first. */
static void append_field(char *text, size_t size, const char *cpuinfo, const char *key)
{
    for (const char *line = cpuinfo; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *value = line + strlen(key) + strspn(line + strlen(key), " \t");
        if (*value != ':')
            continue;
        value += 1 + strspn(value + 1, " \t");
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%.*s", used ? "-" : "", (int)strcspn(value, "\n"), value);
        regul_printable(text);
        return;
    }
}

void regul_fingerprint_read(struct regul_fingerprint *fingerprint)
{
    static const char *const id_keys[] = {"vendor_id",       "cpu family", "model",
                                          "CPU implementer", "CPU part",   "cpu"};
    char cpuinfo[1024];
    regul_procfs_read(cpuinfo, sizeof cpuinfo, "cpuinfo");
    *fingerprint = (struct regul_fingerprint){.cpus = sysconf(_SC_NPROCESSORS_CONF)};
    append_field(fingerprint->cpu, sizeof fingerprint->cpu, cpuinfo, "model name");
    for (size_t i = 0; i < REGUL_COUNT(id_keys); i++)
        append_field(fingerprint->id, sizeof fingerprint->id, cpuinfo, id_keys[i]);
}

static bool load_jansson(void)
{
    void *library = regul_bundled_open("libjansson.so.4");
    bool found = library;
    FUNCTIONS(REGUL_FUNCTION_FIND)
    if (!found)
        dlerror(); /* clears the error, which the program would otherwise see */
    return found;
}

static bool read_costs(json_t *costs, struct regul_model *model)
{
    for (int way = 0; costs && way < REGUL_WAY_COUNT; way++)
        if (functions.json_unpack(costs, "{s?F}", regul_model_cost_names[way], &model->cost_ns[way]) < 0 ||
            !regul_within(model->cost_ns[way], 0, 60 * REGUL_SECOND))
            return false;
    return true;
}

static bool read_counts(json_t *counts, struct regul_model *model)
{
    if (!regul_within(functions.json_array_size(counts), 2, REGUL_MODEL_COUNTS))
        return false;
    model->counts = functions.json_array_size(counts);
    for (int i = 0; i < model->counts; i++) {
        double cores;
        if (functions.json_unpack(functions.json_array_get(counts, i), "F", &cores) < 0 ||
            !regul_within(cores, i ? model->cores[i - 1] + 1 : 1, i ? REGUL_MAX_CORES : 1))
            return false;
        model->cores[i] = cores;
    }
    return true;
}

static bool read_line(json_t *lines, int read_on, int cores, struct regul_model_line *line)
{
    for (size_t i = 0; i < functions.json_array_size(lines); i++) {
        double its_read_on, its_cores;
        if (functions.json_unpack(functions.json_array_get(lines, i), "{sFsFsFsFsFsFsF}", "read_on",
                                  &its_read_on, "cores", &its_cores, "intercept", &line->intercept, "slope",
                                  &line->slope, "floor", &line->floor, "ceiling", &line->ceiling, "error",
                                  &line->error) < 0)
            return false;
        if (its_read_on == read_on && its_cores == cores)
            return line->floor > 0 && regul_within(line->ceiling, line->floor, cores) &&
                   regul_within(line->error, 0, 100);
    }
    return false;
}

static bool copy_name(char name[static REGUL_EVENT_NAME_SIZE], const char *text)
{
    return snprintf(name, REGUL_EVENT_NAME_SIZE, "%s", text) < REGUL_EVENT_NAME_SIZE;
}

static bool read_counter(json_t *counter, struct regul_model *model)
{
    const char *event, *kernel_event = "";
    json_t *counts, *lines;
    if (functions.json_unpack(counter, "{sss?ssFsoso}", "event", &event, "kernel_event", &kernel_event,
                              "error", &model->error, "cores", &counts, "lines", &lines) < 0 ||
        !*event || !copy_name(model->event, event) || !copy_name(model->kernel_event, kernel_event) ||
        !read_counts(counts, model))
        return false;
    for (int read = 0; read < model->counts; read++)
        for (int count = 1; count < model->counts; count++)
            if (!read_line(lines, model->cores[read], model->cores[count], &model->line[read][count]))
                return false;
    return true;
}

static bool check_origin(json_t *root, char *problem, size_t size)
{
    const char *format, *cpu, *id;
    double version, cpus;
    struct regul_fingerprint here;
    regul_fingerprint_read(&here);
    if (functions.json_unpack(root, "{sssF}", "format", &format, "version", &version) < 0 ||
        strcmp(format, REGUL_MODEL_FORMAT) != 0 || version < 1)
        snprintf(problem, size, "is not a model of regul's");
    else if (version > REGUL_MODEL_VERSION)
        snprintf(problem, size, "was written by a newer regul");
    else if (functions.json_unpack(root, "{s{sssssF}}", "machine", "cpu", &cpu, "id", &id, "cpus", &cpus) < 0)
        snprintf(problem, size, "is damaged (it names no machine)");
    else if (strcmp(cpu, here.cpu) != 0 || strcmp(id, here.id) != 0 || cpus != here.cpus)
        snprintf(problem, size, "is from another machine (%.60s, %.0f CPUs)", *cpu ? cpu : id, cpus);
    else
        return true;
    return false;
}

static bool read_figures(json_t *root, struct regul_model *model, char *problem, size_t size)
{
    json_t *costs = NULL, *counter = NULL;
    functions.json_unpack(root, "{s?os?o}", "costs_ns", &costs, "counter", &counter);
    bool valid =
        read_costs(costs, model) && counter && (json_is_null(counter) || read_counter(counter, model));
    if (!valid)
        snprintf(problem, size, "is damaged (a figure is missing or out of range)");
    return valid;
}

static bool parse(const char *text, size_t length, struct regul_model *model, char *problem, size_t size)
{
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; /* an editor's byte order mark */
    json_error_t error;
    json_t *root = functions.json_loadb(text + mark, length - mark, 0, &error);
    if (!root) {
        snprintf(problem, size, "is damaged (line %d: %s)", error.line, error.text);
        return false;
    }
    bool valid = check_origin(root, problem, size) && read_figures(root, model, problem, size);
    functions.json_delete(root);
    return valid;
}

/* Returns 0, -ENOENT if there is no file, or -EINVAL with a phrase in problem to print after the path. */
static int read_model(const char *path, struct regul_model *model, char *problem, size_t size)
{
    if (access(path, F_OK) < 0)
        return -ENOENT;
    *model = (struct regul_model){0};
    char *text = malloc(MAX_FILE_BYTES + 2);
    ssize_t length = text ? regul_read_file(path, text, MAX_FILE_BYTES + 2) : -ENOMEM;
    bool valid = false;
    if (!text || length < 0)
        snprintf(problem, size, "cannot be read (%s)", strerror(-length));
    else if (length > MAX_FILE_BYTES)
        snprintf(problem, size, "is larger than 1 MiB");
    else if (!load_jansson())
        snprintf(problem, size, "cannot be read without libjansson.so.4");
    else
        valid = parse(text, length, model, problem, size);
    free(text);
    return valid ? 0 : -EINVAL;
}

bool regul_model_find(struct regul_model *model, struct regul_model_search *search)
{
    static const enum regul_folder folders[] = {REGUL_USER_DATA, REGUL_SYSTEM_STATE};
    search->problem[0] = '\0';
    for (size_t i = 0; i < REGUL_COUNT(folders); i++) {
        char problem[256];
        if (regul_path(search->path, sizeof search->path, folders[i], REGUL_MODEL_FILE) < 0)
            continue;
        int result = read_model(search->path, model, problem, sizeof problem);
        if (result == 0)
            return true;
        if (result != -ENOENT && !search->problem[0])
            snprintf(search->problem, sizeof search->problem, "%s %s", search->path, problem);
    }
    search->path[0] = '\0';
    return false;
}

/* Static, because the calling thread's stack may be small. */
static struct regul_model stored;
static struct regul_model_search stored_search;
static _Atomic bool warned;

static void load_stored(void)
{
    regul_model_find(&stored, &stored_search);
}

const struct regul_model *regul_model_get(bool quiet)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, load_stored);
    bool found = stored_search.path[0];
    if (stored_search.problem[0] && !quiet && !atomic_exchange(&warned, true))
        regul_message("%s. %s; 'regul calibrate' makes a new model.", stored_search.problem,
                      found ? "The system's model is used instead" : "Regions are timed instead");
    errno = saved_errno;
    return found ? &stored : NULL;
}
