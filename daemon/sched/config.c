#include "daemon/sched/config.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "daemon/sched/cpumap.h"
#include "daemon/sched/state.h"
#include "libregul/base/paths.h"
#include "libregul/config/ini.h"
#include "libregul/config/quantity.h"
#include "libregul/config/settings.h"

struct config config;

/* Parses text into a member of struct config. Returns NULL, or a message that says what it expected. */
typedef const char *reader(const char *text, void *member);

static const char *read_switch(const char *text, void *member)
{
    return regul_parse_switch(text, member) ? NULL : "expected yes or no";
}

static const char *read_cores(const char *text, void *member)
{
    *(int64_t *)member = 0;
    return strcasecmp(text, "all") == 0 || regul_parse_whole(text, 1, REGUL_MAX_CORES, member)
               ? NULL
               : "expected 'all' or a whole number from 1 to 1024";
}

static const char *read_percent(const char *text, void *member)
{
    char digits[32];
    size_t length = strcspn(text, " \t%");
    const char *rest = text + length + strspn(text + length, " \t");
    bool fits = snprintf(digits, sizeof digits, "%.*s", (int)length, text) < (int)sizeof digits;
    return fits && (!*rest || strcmp(rest, "%") == 0) && regul_parse_decimal(digits, member)
               ? NULL
               : "expected a percentage such as 10";
}

static const char *read_limit_percent(const char *text, void *member)
{
    *(double *)member = -1;
    return strcasecmp(text, "none") == 0 || !read_percent(text, member)
               ? NULL
               : "expected 'none' or a percentage such as 10";
}

static const char *read_duration(const char *text, void *member)
{
    return regul_parse_duration(text, member) && *(int64_t *)member >= 500 * REGUL_MS
               ? NULL
               : "expected a time of at least 0.5s, such as 30s, 5m, 2h or 7d";
}

static const char *read_size(const char *text, void *member)
{
    return regul_parse_size(text, member) ? NULL : "expected a size such as 256M or 2G";
}

static const char *read_group(const char *text, void *member)
{
    const struct group *group = getgrnam(text);
    *(int64_t *)member = group ? (int64_t)group->gr_gid : -1;
    return group || strcasecmp(text, "any") == 0 || regul_parse_whole(text, 0, UINT32_MAX - 1, member)
               ? NULL
               : "expected 'any' or an existing group";
}

static const char *read_file_name(const char *text, void *member)
{
    bool none = strcasecmp(text, "none") == 0;
    bool fits = snprintf(member, PATH_MAX, "%s", none ? "" : text) < PATH_MAX;
    return none || (fits && text[0] == '/') ? NULL : "expected 'none' or a path that starts with /";
}

static const struct {
    const char *key;
    reader *read;
    size_t offset;
} keys[] = {
    {"cores", read_cores, offsetof(struct config, cores)},
    {"count-other-load", read_switch, offsetof(struct config, count_other_load)},
    {"check-claims", read_switch, offsetof(struct config, check_claims)},
    {"freezer", read_switch, offsetof(struct config, freezer)},
    {"dry-run", read_switch, offsetof(struct config, dry_run)},
    {"max-slowdown", read_limit_percent, offsetof(struct config, max_slowdown_percent)},
    {"max-stop", read_duration, offsetof(struct config, max_stop_ns)},
    {"turn", read_duration, offsetof(struct config, turn_ns)},
    {"heavy-slowdown", read_percent, offsetof(struct config, heavy_slowdown_percent)},
    {"heavy-traffic", read_size, offsetof(struct config, heavy_bytes_per_second)},
    {"job-memory", read_size, offsetof(struct config, job_memory_bytes)},
    {"memory-reserve", read_size, offsetof(struct config, memory_reserve_bytes)},
    {"queue-size", read_size, offsetof(struct config, queue_bytes_per_user)},
    {"keep", read_duration, offsetof(struct config, keep_ns)},
    {"request-timeout", read_duration, offsetof(struct config, request_timeout_ns)},
    {"submit-group", read_group, offsetof(struct config, submit_gid)},
    {"metrics-file", read_file_name, offsetof(struct config, metrics_file)},
    {"metrics-interval", read_duration, offsetof(struct config, metrics_interval_ns)},
};

static const char *read_setting(void *context, const char *section, const char *key, const char *value)
{
    if (strcmp(section, "run") == 0 || strcmp(section, "exempt") == 0)
        return NULL;
    if (!section[0] && strcmp(key, "version") == 0)
        return strcmp(value, "1") == 0 ? NULL : "this release reads version 1";
    if (strcmp(section, "daemon") != 0)
        return "expected it under [daemon], [run] or [exempt]";
    for (size_t i = 0; i < REGUL_COUNT(keys); i++)
        if (strcmp(key, keys[i].key) == 0)
            return keys[i].read(value, (char *)context + keys[i].offset);
    return "no such key in [daemon]; docs/daemon.md lists them";
}

bool config_read(struct config *fresh, const char *path, bool required, bool system, char *error, size_t size)
{
    *fresh = (struct config){
        .system = system,
        .count_other_load = true,
        .check_claims = true,
        .freezer = true,
        .max_slowdown_percent = system ? 10 : -1,
        .max_stop_ns = 60 * REGUL_SECOND,
        .turn_ns = 2 * REGUL_SECOND,
        .heavy_slowdown_percent = 15,
        .heavy_bytes_per_second = 1024 * REGUL_MIB,
        .job_memory_bytes = 128 * REGUL_MIB,
        .memory_reserve_bytes = 128 * REGUL_MIB,
        .queue_bytes_per_user = 1024 * REGUL_MIB,
        .keep_ns = 30 * (86400 * REGUL_SECOND),
        .request_timeout_ns = 10 * REGUL_SECOND,
        .submit_gid = -1,
        .metrics_interval_ns = 10 * REGUL_SECOND,
    };
    if (regul_path(fresh->metrics_file, sizeof fresh->metrics_file,
                   system ? REGUL_SYSTEM_RUNTIME : REGUL_USER_RUNTIME, "metrics.prom") < 0)
        fresh->metrics_file[0] = '\0';

    int result = regul_ini_read(path, read_setting, fresh, error, size);
    return result >= 0 || (result == -ENOENT && !required);
}

void config_set(const struct config *fresh)
{
    state_lock();
    config = *fresh;
    state_unlock();
}

int config_cores(void)
{
    return config.cores ? (int)config.cores : host_cpus.usable_cores;
}
