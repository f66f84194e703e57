#include "libregul/sys/cgroup.h"

#include <fcntl.h>
#include <math.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"

/* Whether a comma-separated list holds the word. */
static bool has_word(char *list, const char *word)
{
    return hasmntopt(&(struct mntent){.mnt_opts = list}, word);
}

static bool read_in(int folder, const char *name, char *text, size_t size)
{
    return regul_read_file_at(folder, name, text, size) > 0;
}

static double quota_of(int folder, bool unified)
{
    char text[64], *rest;
    if (!read_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text))
        return INFINITY;
    long long quota_us = strtoll(text, &rest, 10); /* "max" reads as 0 */
    if (!unified && (quota_us <= 0 || !read_in(folder, "cpu.cfs_period_us", rest = text, sizeof text)))
        return INFINITY;
    long long period_us = strtoll(rest, NULL, 10);
    return quota_us > 0 && period_us > 0 ? (double)quota_us / period_us : INFINITY;
}

static double spare_tasks_of(int folder, bool unified)
{
    (void)unified;
    char most[32], current[32];
    if (!read_in(folder, "pids.max", most, sizeof most) || strncmp(most, "max", 3) == 0 ||
        !read_in(folder, "pids.current", current, sizeof current))
        return INFINITY;
    return (double)(strtoll(most, NULL, 10) - strtoll(current, NULL, 10));
}

/* Reads a file's lines without stdio. A thread's first malloc would reserve 64 MiB of a program's address
 * space. */
struct lines {
    int fd;
    size_t start, end;
    char text[PATH_MAX];
};

static bool open_lines(struct lines *lines, const char *folder, const char *name)
{
    lines->start = lines->end = 0;
    return snprintf(lines->text, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
           (lines->fd = open(lines->text, O_RDONLY | O_CLOEXEC)) >= 0;
}

/* Returns a line without its newline, or NULL at the end. Lines that are too long are skipped. */
static char *next_line(struct lines *lines)
{
    for (bool too_long = false;;) {
        char *line = lines->text + lines->start, *newline = memchr(line, '\n', lines->end - lines->start);
        if (newline) {
            *newline = '\0';
            lines->start = newline + 1 - lines->text;
            if (!too_long)
                return line;
            too_long = false;
            continue;
        }
        size_t kept = lines->end - lines->start;
        too_long |= kept == sizeof lines->text;
        kept = too_long ? 0 : kept;
        memmove(lines->text, line, kept);
        ssize_t count = read(lines->fd, lines->text + kept, sizeof lines->text - kept);
        if (count < 0 || (count == 0 && kept == 0))
            return NULL;
        if (count == 0) /* the last line has no newline */
            lines->text[kept++] = '\n';
        lines->start = 0;
        lines->end = kept + count;
    }
}

/* Finds the cgroup's path within its hierarchy. The lines are "number:controllers:path". */
static bool find_group(const char *root, const char *controller, char group[static PATH_MAX])
{
    struct lines lines;
    if (!open_lines(&lines, root, "proc/self/cgroup"))
        return false;
    bool found = false;
    for (char *rest; !found && (rest = next_line(&lines));) {
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (controller ? has_word(controllers, controller) : !*controllers);
        if (found)
            snprintf(group, PATH_MAX, "%s", rest);
    }
    close(lines.fd);
    return found;
}

struct mount {
    const char *subtree; /* the part of the hierarchy that is mounted: a container mounts only its own */
    const char *point;
};

/* mountinfo writes a space, tab, newline or backslash in a path as a backslash and three octal digits. */
static const char *unescape(char *path)
{
    for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
        *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    return path;
}

/* Returns whether a line of mountinfo is a mount of the controller's hierarchy. */
static bool parse_mount(char *line, const char *controller, struct mount *mount)
{
    char *tail = strstr(line, " - "), *field[5];
    if (!tail)
        return false;
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (!tail || strcmp(type, controller ? "cgroup" : "cgroup2") != 0 ||
        (controller && !has_word(tail, controller)))
        return false;
    for (size_t i = 0; i < REGUL_COUNT(field); i++)
        if (!(field[i] = strsep(&line, " ")))
            return false;
    *mount = (struct mount){strcmp(field[3], "/") == 0 ? "" : unescape(field[3]), unescape(field[4])};
    return true;
}

static bool lists_caller(const char *folder)
{
    struct lines lines;
    if (!open_lines(&lines, folder, "cgroup.procs"))
        return false;
    bool found = false;
    for (char *line; !found && (line = next_line(&lines));)
        found = strtol(line, NULL, 10) == getpid();
    close(lines.fd);
    return found;
}

/* Writes the cgroup's folder, and returns the length of the mount point that it begins with, or 0. */
static size_t find_folder(const char *root, const char *controller, bool verify, char folder[static PATH_MAX])
{
    char group[PATH_MAX];
    struct lines mounts;
    if (!find_group(root, controller, group) || !open_lines(&mounts, root, "proc/self/mountinfo"))
        return 0;
    size_t point_length = 0;
    for (char *line; !point_length && (line = next_line(&mounts));) {
        struct mount mount;
        if (!parse_mount(line, controller, &mount))
            continue;
        size_t hidden = strlen(mount.subtree);
        bool found = strncmp(group, mount.subtree, hidden) == 0 && (!group[hidden] || group[hidden] == '/') &&
                     snprintf(folder, PATH_MAX, "%s%s%s", root, mount.point, group + hidden) < PATH_MAX;
        /* A sandbox may mount the process's own cgroup without saying so in mountinfo. */
        if (verify && !(found && lists_caller(folder)))
            found = snprintf(folder, PATH_MAX, "%s%s", root, mount.point) < PATH_MAX && lists_caller(folder);
        if (found)
            point_length = strlen(root) + strlen(mount.point);
    }
    close(mounts.fd);
    return point_length;
}

bool regul_cgroup_find_own(char folder[static PATH_MAX], const char *controller)
{
    if (find_folder("", controller, true, folder))
        return true;
    folder[0] = '\0';
    return false;
}

void regul_cgroup_locate(struct regul_cgroup *cgroup, const char *root, const char *controller)
{
    cgroup->top = find_folder(root, controller, false, cgroup->folder);
    cgroup->unified = !cgroup->top;
    if (cgroup->unified)
        cgroup->top = find_folder(root, NULL, false, cgroup->folder);
}

/* Returns the least of a limit over a cgroup and its ancestors. */
static double tightest(const struct regul_cgroup *cgroup, double (*limit_of)(int folder, bool unified))
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    double least = INFINITY;
    int folder = cgroup->top ? open(cgroup->folder, flags) : -1;
    for (const char *below_top = cgroup->folder + cgroup->top; folder >= 0;) {
        double limit = limit_of(folder, cgroup->unified);
        least = MIN(least, limit);
        const char *slash = strchr(below_top, '/'); /* each one before a name stands for an ancestor */
        int parent = slash && slash[1] ? openat(folder, "..", flags) : -1;
        close(folder);
        folder = parent;
        below_top = slash ? slash + 1 : below_top;
    }
    return least;
}

double regul_cgroup_quota(const char *root)
{
    struct regul_cgroup cgroup;
    regul_cgroup_locate(&cgroup, root, "cpu");
    double quota = tightest(&cgroup, quota_of);
    return isinf(quota) ? 0 : quota;
}

double regul_cgroup_spare_tasks(const struct regul_cgroup *cgroup)
{
    return tightest(cgroup, spare_tasks_of);
}
