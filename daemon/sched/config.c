#include "daemon/sched/config.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "daemon/sched/cpumap.h"
#include "daemon/sched/state.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/config/ini.h"
#include "libregul/config/quantity.h"
#include "libregul/config/review.h"
#include "libregul/config/settings.h"

struct config config;

/* Parses text into a member of struct config. Returns NULL, or a message that says what it expected. */
typedef const char *reader(const char *text, void *member);

static const char *read_switch(const char *text, void *member)
{
    return regul_parse_switch(text, member) ? NULL : "expected yes or no";
}

static const char *read_choice(const char *text, void *member)
{
    bool yes = false;
    const char *problem = read_switch(text, &yes);
    *(enum choice *)member = yes ? CHOICE_YES : CHOICE_NO;
    return problem;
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

static const char *read_cap(const char *text, void *member)
{
    *(int64_t *)member = 0;
    return strcasecmp(text, "none") == 0 || (regul_parse_size(text, member) && *(int64_t *)member > 0)
               ? NULL
               : "expected 'none' or a size such as 256M or 2G";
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

static const struct key {
    const char *name;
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
    {"asleep-after", read_duration, offsetof(struct config, asleep_after_ns)},
    {"heavy-slowdown", read_percent, offsetof(struct config, heavy_slowdown_percent)},
    {"heavy-traffic", read_size, offsetof(struct config, heavy_bytes_per_second)},
    {"job-memory", read_size, offsetof(struct config, job_memory_bytes)},
    {"memory-reserve", read_size, offsetof(struct config, memory_reserve_bytes)},
    {"max-memory", read_cap, offsetof(struct config, max_memory_bytes)},
    {"max-log", read_cap, offsetof(struct config, max_log_bytes)},
    {"queue-size", read_size, offsetof(struct config, queue_bytes_per_user)},
    {"keep", read_duration, offsetof(struct config, keep_ns)},
    {"request-timeout", read_duration, offsetof(struct config, request_timeout_ns)},
    {"submit-group", read_group, offsetof(struct config, submit_gid)},
    {"service-accounts", read_choice, offsetof(struct config, service_accounts)},
    {"metrics-file", read_file_name, offsetof(struct config, metrics_file)},
    {"metrics-interval", read_duration, offsetof(struct config, metrics_interval_ns)},
};

static const struct key *find_key(const char *name)
{
    for (size_t i = 0; i < REGUL_COUNT(keys); i++)
        if (strcmp(name, keys[i].name) == 0)
            return &keys[i];
    return NULL;
}

static const char *read_setting(void *context, const char *section, const char *key, const char *value)
{
    if (strcmp(section, "run") == 0 || strcmp(section, "exempt") == 0)
        return NULL;
    if (!section[0] && strcmp(key, "version") == 0)
        return strcmp(value, "1") == 0 ? NULL : "this release reads version 1";
    if (strcmp(section, "daemon") != 0)
        return "expected it under [daemon], [run] or [exempt]";
    const struct key *found = find_key(key);
    if (!found)
        return "no such key in [daemon]; docs/daemon.md lists them";
    struct config *fresh = context;
    fresh->has_daemon_keys = true;
    fresh->has_new_keys |= found->read == read_cap || strcmp(key, "asleep-after") == 0;
    fresh->names_submit_group |= found->read == read_group;
    return found->read(value, (char *)fresh + found->offset);
}

static const char *review_setting(void *unused, const char *section, const char *key, const char *value)
{
    (void)unused;
    if (strcmp(section, "daemon") != 0)
        return regul_config_review(section, key, value);
    const struct key *found = find_key(key);
    if (!found || found->read != read_duration)
        return NULL;
    const char *unit = value + strspn(value, "0123456789. \t");
    if (!*unit)
        return "it has no unit, so it is taken as seconds. Write a unit, such as s, m, h or d";
    if (strcmp(key, "keep") == 0 && strcasecmp(unit, "m") == 0)
        return "it is taken as minutes. Write 'min' for those, and months in days, such as 90d";
    return NULL;
}

static int warnings;

static void print_warning(const char *problem)
{
    regul_message("warning: %s", problem);
    warnings++;
}

int config_review(const char *path)
{
    warnings = 0;
    regul_ini_review(path, review_setting, print_warning);
    return warnings;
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
        .asleep_after_ns = DEFAULT_ASLEEP_AFTER_NS,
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
