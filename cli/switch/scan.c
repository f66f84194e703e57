#include "cli/switch/scan.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/shared/commands.h"
#include "libregul/config/config.h"

#define MAX_DEPTH 4

void scan_stream(struct scan *scan, FILE *in, const char *name, scan_reader *reader)
{
    const struct scan outer = *scan;
    char *line = NULL;
    size_t capacity = 0;
    scan->file = name;
    scan->depth++;
    scan->line = 0;
    for (ssize_t length; (length = getline(&line, &capacity, in)) > 0;) {
        scan->line++;
        while (length > 0 && isspace((unsigned char)line[length - 1]))
            line[--length] = '\0';
        char *text = line + strspn(line, " \t");
        if (*text && !strchr("#;", *text))
            reader(scan, text);
    }
    free(line);
    scan->file = outer.file;
    scan->depth = outer.depth;
    scan->line = outer.line;
}

static void note_failure(struct scan *scan, const char *path)
{
    if (errno == EACCES)
        snprintf(scan->found->unreadable, PATH_MAX, "%s", path);
}

void scan_file(struct scan *scan, const char *path, scan_reader *reader)
{
    struct stat status;
    if (scan->depth >= MAX_DEPTH || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return;
    FILE *in = fopen(path, "re");
    if (!in) {
        note_failure(scan, path);
        return;
    }
    scan_stream(scan, in, path, reader);
    fclose(in);
}

void scan_matches(struct scan *scan, const char *folder, const char *pattern,
                  void (*visit)(struct scan *scan, const char *path))
{
    char escaped[3 * PATH_MAX], *end = escaped;
    if (strlen(folder) >= PATH_MAX || strlen(pattern) >= PATH_MAX)
        return;
    for (; *folder; *end++ = *folder++)
        if (strchr("*?[\\", *folder))
            *end++ = '\\';
    memcpy(end, pattern, strlen(pattern) + 1);
    glob_t matches;
    if (glob(escaped, 0, NULL, &matches) != 0)
        return;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        visit(scan, matches.gl_pathv[i]);
    globfree(&matches);
}

struct preload *scan_add(struct scan *scan, const char *library)
{
    struct preloads *found = scan->found;
    struct preload *grown = reallocarray(found->at, found->count + 1, sizeof *grown);
    if (!grown)
        DIE("cannot read %s: %s.", scan->file, strerror(errno));
    found->at = grown;
    struct preload *preload = &grown[found->count++];
    *preload = (struct preload){.scope = scan->scope,
                                .line = scan->line,
                                .conditional = scan->conditional,
                                .obeys_switch = scan->obeys_switch,
                                .obstacle = scan->obstacle};
    snprintf(preload->file, PATH_MAX, "%s", scan->file);
    snprintf(preload->library, PATH_MAX, "%s", library);
    return preload;
}

/* Finds regul's library in a value of LD_PRELOAD. An entry may follow a reference such as ${A:+$A:}. */
static bool find_library(char library[PATH_MAX], const char *list)
{
    for (size_t length; *(list += strspn(list, " :}")); list += length) {
        length = strcspn(list, " :");
        snprintf(library, PATH_MAX, "%.*s", (int)length, list);
        if (library[0] == '/' && strcmp(basename(library), "libregul.so") == 0)
            return true;
    }
    return false;
}

static void assign_preload(struct scan *scan, const char *list)
{
    char library[PATH_MAX];
    bool named = find_library(library, list);
    if (named)
        scan_add(scan, library);
    if (scan->obstacle || (!named && (strstr(list, "$LD_PRELOAD") || strstr(list, "${LD_PRELOAD"))))
        return;
    if (scan->current)
        scan->found->at[scan->current - 1].obstacle = "a later line replaces LD_PRELOAD";
    scan->current = named ? scan->found->count : 0;
}

void scan_assign(struct scan *scan, const char *assignment)
{
    static const char preload[] = "LD_PRELOAD=", starter[] = REGUL_STARTED_BY_VARIABLE "=";
    if (strncmp(assignment, preload, strlen(preload)) == 0) {
        assign_preload(scan, assignment + strlen(preload));
    } else if (strncmp(assignment, starter, strlen(starter)) == 0 && !scan->obstacle) {
        scan->obeys_switch = strcmp(assignment, LOGIN_STARTED_BY) == 0;
        if (scan->current)
            scan->found->at[scan->current - 1].obeys_switch = scan->obeys_switch;
    }
}
