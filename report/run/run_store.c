#include "report/run/run_store.h"

#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "libregul/store/run_directory.h"
#include "report/run/json_values.h"

#define REAL_DIGITS 6

bool run_fail(struct regul_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->error, sizeof run->error, format, arguments);
    va_end(arguments);
    return false;
}

static bool check(struct regul_run *run, const char *path, const json_t *document, const char *format)
{
    json_int_t version = integer_in(document, "version");
    if (strcmp(text_in(document, "format"), format) != 0 || version < 1)
        return run_fail(run, "%s is damaged: it is not a '%s' file", path, format);
    return version <= REGUL_RUN_VERSION ||
           run_fail(run, "%s has version %lld, and this regul reads version %d. Use a newer regul", path,
                    version, REGUL_RUN_VERSION);
}

json_t *run_load(struct regul_run *run, const char *path, const char *format)
{
    json_error_t error;
    FILE *file = fopen(path, "re");
    if (!file) {
        run_fail(run, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    json_t *document = json_loadf(file, 0, &error);
    fclose(file);
    if (document ? check(run, path, document, format)
                 : run_fail(run, "%s is damaged: line %d: %s", path, error.line, error.text))
        return document;
    json_decref(document);
    return NULL;
}

bool run_save(struct regul_run *run, const char *path, const json_t *document)
{
    char draft[PATH_MAX];
    errno = ENOMEM;
    FILE *file = document && regul_run_path(draft, "%s.new", path) ? fopen(draft, "we") : NULL;
    if (!file)
        return run_fail(run, "cannot write %s: %s", path, strerror(errno));
    bool written = json_dumpf(document, file, JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS)) == 0 &&
                   fputc('\n', file) != EOF;
    if (fclose(file) == 0 && written && rename(draft, path) == 0)
        return true;
    run_fail(run, "cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void run_remove(const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (regul_run_path(path, "%s/%s", folder, name))
        nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
