#include "daemon/submitters.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sched/config.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/util.h"
#include "libregul/sys/pid.h"

#define NEW_INSTALLATION_FILE "no-service-accounts"

#define USUAL_FIRST_USER_UID 1000
#define FIRST_DYNAMIC_UID 61184 /* systemd's DynamicUser has these, and 'nobody' follows them */
#define LAST_RESERVED_UID 65535

#define LIMIT_NAME_COLUMNS 26 /* in /proc/PID/limits */

static bool takes_service_accounts(void)
{
    if (config.service_accounts != CHOICE_UNSET)
        return config.service_accounts == CHOICE_YES;
    return config.names_submit_group || access(NEW_INSTALLATION_FILE, F_OK) < 0;
}

void submitters_open(void)
{
    if (!config.system)
        return;
    if ((!config.has_daemon_keys || config.has_new_keys) && access(REGUL_QUEUE_FILE, F_OK) < 0)
        close(open(NEW_INSTALLATION_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (config.service_accounts == CHOICE_UNSET && !config.names_submit_group && takes_service_accounts())
        regul_message(
            "service accounts may submit jobs. Set 'service-accounts = no' to refuse them, or 'yes' to "
            "silence this");
}

static uid_t first_user_uid(void)
{
    char path[PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/etc/login.defs", regul_root());
    uid_t first = USUAL_FIRST_USER_UID;
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file)) {
        const char *key = line + strspn(line, " \t");
        if (strncmp(key, "UID_MIN", strlen("UID_MIN")) == 0)
            first = (uid_t)strtoul(key + strlen("UID_MIN"), NULL, 10);
    }
    if (file)
        fclose(file);
    return first;
}

static bool is_service_account(uid_t uid)
{
    return uid < first_user_uid() || (uid >= FIRST_DYNAMIC_UID && uid <= LAST_RESERVED_UID);
}

static bool is_in_group(const struct caller *caller, gid_t group)
{
    bool found = caller->gid == group;
    for (size_t at = 0; at < caller->groups.size && !found; at += sizeof group)
        found = memcmp(caller->groups.data + at, &group, sizeof group) == 0;
    return found;
}

const char *submitters_refusal(const struct caller *caller)
{
    static char text[96];
    if (!config.system || caller->uid == 0)
        return NULL;
    if (config.submit_gid >= 0 && !is_in_group(caller, (gid_t)config.submit_gid)) {
        snprintf(text, sizeof text, "only members of group %" PRId64 " may. Ask the administrator",
                 config.submit_gid);
        return text;
    }
    return !takes_service_accounts() && is_service_account(caller->uid)
               ? "this is a service account. The administrator can allow those with 'service-accounts = yes'"
               : NULL;
}

static uint64_t parse_limit(const char **cursor)
{
    const char *word = *cursor + strspn(*cursor, " ");
    *cursor = word + strcspn(word, " \n");
    return *word == 'u' ? RLIM64_INFINITY : strtoull(word, NULL, 10);
}

/* After a heading, the file has a line for each resource, in the order of their numbers. It is read instead
 * of calling prlimit, which root may not do for another user's process in a container. */
static void parse_limits(const char *text, struct job_limits *limits)
{
    for (const char *line = strchr(text, '\n');
         line && strlen(line) > LIMIT_NAME_COLUMNS && limits->count < RLIM_NLIMITS;
         line = strchr(line, '\n')) {
        line += LIMIT_NAME_COLUMNS;
        struct rlimit64 *limit = &limits->resources[limits->count++];
        limit->rlim_cur = parse_limit(&line);
        limit->rlim_max = parse_limit(&line);
    }
}

/* The pid may have gone to another user's process since the client connected. */
static bool is_callers(int process_fd, uid_t uid)
{
    char text[1024];
    char *ids =
        regul_read_file_at(process_fd, "status", text, sizeof text) > 0 ? strstr(text, "\nUid:") : NULL;
    if (!ids)
        return false;
    strtoul(ids + strlen("\nUid:"), &ids, 10); /* the effective one follows the real one */
    return strtoul(ids, NULL, 10) == uid;
}

bool submitters_read_limits(const struct caller *caller, struct job_limits *limits)
{
    *limits = (struct job_limits){0};
    if (!caller->pid) /* it is outside the daemon's pid namespace, so the daemon's own limits apply */
        return true;
    char text[4096];
    int fd = regul_pid_open(caller->pid);
    if (fd < 0)
        return false;
    limits->nice = getpriority(PRIO_PROCESS, caller->pid);
    if (is_callers(fd, caller->uid) && regul_read_file_at(fd, "limits", text, sizeof text) > 0)
        parse_limits(text, limits);
    close(fd);
    return limits->count > 0;
}
