#include "libregul/config/exempt.h"

#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <unistd.h>

#define ANY_OFFSET UINT64_MAX

struct exempt_region {
    struct exempt_region *next;
    uint64_t offset;
    char object[];
};

/* Programs and users are matched as they are read, so only regions need keeping. */
static struct exempt_region *regions;
static const char *process_note;

/* A pattern with a slash matches the whole path or a folder above it. One without matches the file's name. */
static bool matches(const char *pattern, const char *path)
{
    const char *text = strchr(pattern, '/') ? path : basename(path);
    if (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0)
        return true;
    char target[PATH_MAX], actual[PATH_MAX];
    int folder_length = (int)strlen(pattern) - (pattern[0] && strchr(pattern, '\0')[-1] == '/');
    snprintf(target, sizeof target, "%.*s/*", folder_length, pattern);
    if (strchr(pattern, '/') && fnmatch(target, path, 0) == 0)
        return true;
    if (pattern[0] != '/' || !realpath(pattern, target) || !realpath(path, actual))
        return false;
    size_t length = strlen(target);
    return strncmp(target, actual, length) == 0 && (!actual[length] || actual[length] == '/');
}

static const char *check_pattern(const char *pattern)
{
    if (!pattern[0] || (strchr(pattern, '/') && pattern[0] != '/' && pattern[0] != '*'))
        return "expected a file's name, or a path that begins with / or ~/";
    return NULL;
}

static const char *add_program(char *pattern)
{
    char executable[PATH_MAX] = "";
    const char *started_as = (const char *)getauxval(AT_EXECFN); /* a script, or a link */
    if ((readlink("/proc/self/exe", executable, sizeof executable - 1) > 0 && matches(pattern, executable)) ||
        (started_as && matches(pattern, started_as)))
        process_note = "regul.conf exempts this program";
    return check_pattern(pattern);
}

static const char *add_user(char *name)
{
    if (strpbrk(name, " \t"))
        return "expected commas between the users";
    char number[16], buffer[4096];
    struct passwd account, *found = NULL;
    snprintf(number, sizeof number, "%u", (unsigned)getuid());
    if (strcmp(name, number) == 0 || (getpwuid_r(getuid(), &account, buffer, sizeof buffer, &found) == 0 &&
                                      found && strcmp(name, found->pw_name) == 0))
        process_note = "regul.conf exempts this user";
    return NULL;
}

static const char *add_region(char *text)
{
    uint64_t offset = ANY_OFFSET;
    char *plus = strrchr(text, '+');
    const char *digits = plus ? plus + 1 + strspn(plus + 1, " \t") : "";
    if (digits[0] >= '0' && digits[0] <= '9') {
        char *end;
        offset = strtoull(digits, &end, 16);
        if (strncasecmp(digits, "0x", 2) != 0 || *end || offset == ANY_OFFSET)
            return "expected an object and its offset as the summary shows them, such as libm.so.6+0x1a30";
        while (plus > text && strchr(" \t", plus[-1]))
            plus--;
        *plus = '\0';
    }
    const char *problem = check_pattern(text);
    if (problem)
        return problem;
    size_t size = strlen(text) + 1;
    struct exempt_region *region = malloc(sizeof *region + size);
    if (!region)
        return "there is no memory for it";
    *region = (struct exempt_region){.next = regions, .offset = offset};
    memcpy(region->object, text, size);
    regions = region;
    return NULL;
}

/* Copies one item of a list, without the spaces and quotes around it, and with "~/" expanded. */
static void copy_item(char *item, size_t size, const char *start, size_t length)
{
    static const char padding[] = " \t\"'";
    for (; length && strchr(padding, *start); length--)
        start++;
    while (length && strchr(padding, start[length - 1]))
        length--;
    const char *home = length >= 2 && strncmp(start, "~/", 2) == 0 ? secure_getenv("HOME") : NULL;
    int tilde = home != NULL;
    snprintf(item, size, "%s%.*s", home ? home : "", (int)length - tilde, start + tilde);
}

bool regul_exempt_next_item(const char **list, char item[static REGUL_EXEMPT_ITEM_BYTES])
{
    for (item[0] = '\0'; **list && !item[0];) {
        size_t length = strcspn(*list, ",");
        copy_item(item, REGUL_EXEMPT_ITEM_BYTES, *list, length);
        *list += length + ((*list)[length] == ',');
    }
    return item[0];
}

const char *regul_exempt_add(const char *key, const char *value)
{
    const char *(*add)(char *) = strcmp(key, "program") == 0  ? add_program
                                 : strcmp(key, "user") == 0   ? add_user
                                 : strcmp(key, "region") == 0 ? add_region
                                                              : NULL;
    if (!add)
        return "expected program, user or region in [exempt]";
    const char *problem = NULL;
    for (char item[REGUL_EXEMPT_ITEM_BYTES]; !problem && regul_exempt_next_item(&value, item);)
        problem = add(item);
    return problem;
}

void regul_exempt_forget(void)
{
    while (regions) {
        struct exempt_region *next = regions->next;
        free(regions);
        regions = next;
    }
    process_note = NULL;
}

const char *regul_config_exempt_process(void)
{
    return process_note;
}

bool regul_config_exempt_region(const char *object, uint64_t offset)
{
    for (const struct exempt_region *region = regions; region; region = region->next)
        if ((region->offset == ANY_OFFSET || region->offset == offset) && matches(region->object, object))
            return true;
    return false;
}
