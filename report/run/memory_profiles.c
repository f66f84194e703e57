#include "report/run/memory_profiles.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int is_profile(const struct dirent *entry)
{
    size_t digits = strspn(entry->d_name, "0123456789");
    return digits && strcmp(entry->d_name + digits, ".json") == 0;
}

static bool load_profile(struct regul_run *run, const char *name, json_t *profiles)
{
    char path[PATH_MAX + NAME_MAX + sizeof REGUL_MEMORY_FOLDER + 2];
    snprintf(path, sizeof path, "%s/" REGUL_MEMORY_FOLDER "/%s", run->folder, name);
    json_error_t error;
    json_t *profile = json_load_file(path, 0, &error);
    const char *format, *problem = NULL;
    int version;
    if (!profile)
        problem = error.text;
    else if (json_unpack(profile, "{ss si}", "format", &format, "version", &version) != 0 ||
             strcmp(format, REGUL_MEMORY_FORMAT) != 0)
        problem = "it is not a memory profile";
    else if (version > REGUL_MEMORY_VERSION)
        problem = "a newer regul wrote it";
    else if (!json_is_array(json_object_get(profile, "structures")))
        problem = "it lists no structures";
    if (problem)
        run_fail(run, "cannot read %.*s: %.160s", PATH_MAX, path, problem);
    json_array_append_new(profiles, profile);
    return !problem;
}

json_t *regul_memory_load(struct regul_run *run)
{
    char folder[PATH_MAX + sizeof REGUL_MEMORY_FOLDER + 1];
    snprintf(folder, sizeof folder, "%s/" REGUL_MEMORY_FOLDER, run->folder);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_profile, versionsort);
    if (count < 0 && errno != ENOENT) {
        run_fail(run, "cannot list %s: %s", folder, strerror(errno));
        return NULL;
    }
    json_t *profiles = json_array();
    bool loaded = true;
    for (int i = 0; i < count; i++) {
        loaded = loaded && load_profile(run, entries[i]->d_name, profiles);
        free(entries[i]);
    }
    free(entries);
    if (loaded)
        return profiles;
    json_decref(profiles);
    return NULL;
}
