#include "libregul/config/review.h"

#include <fnmatch.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/config/quantity.h"

static char warning[1024];

static void add_warning(const char *before, const char *item, const char *after)
{
    size_t length = strlen(warning);
    snprintf(warning + length, sizeof warning - length, "%s%s'%.100s'%s", length ? "; " : "", before, item,
             after);
}

/* A number needs no account. */
static bool names_a_user(const char *name)
{
    int64_t uid;
    char usual[24];
    if (!regul_parse_whole(name, 0, UINT32_MAX, &uid))
        return getpwnam(name) != NULL;
    snprintf(usual, sizeof usual, "%u", (unsigned)uid);
    return strcmp(name, usual) == 0;
}

/* The summary also shows a region as "solve at grid.c:40", and nm shows a bare offset. */
static bool is_unlikely_object(const char *region)
{
    static const char *const patterns[] = {"*[:@(]*",  "0x*",        "* at *",  "*[!+]+[!+]*", "*[!+]+",
                                           "*.c",      "*.cc",       "*.cpp",   "*.cxx",       "*.f",
                                           "*.f9[05]", "*._omp_fn*", "*[ -]0x*"};
    char object[REGUL_EXEMPT_ITEM_BYTES];
    snprintf(object, sizeof object, "%s", region);
    char *offset = strrchr(object, '+');
    if (offset && fnmatch("0x*", offset + 1 + strspn(offset + 1, " \t"), FNM_CASEFOLD) == 0)
        *offset = '\0';
    for (size_t i = 0; i < REGUL_COUNT(patterns); i++)
        if (fnmatch(patterns[i], basename(object), FNM_CASEFOLD) == 0)
            return true;
    return false;
}

const char *regul_config_review(const char *section, const char *key, const char *value)
{
    const char *mistake = regul_config_check_line(section, key, value);
    if (mistake) {
        snprintf(warning, sizeof warning, "%s. Until this is mended, programs run unregulated", mistake);
        return warning;
    }
    warning[0] = '\0';
    for (char item[REGUL_EXEMPT_ITEM_BYTES];
         strcmp(section, "exempt") == 0 && regul_exempt_next_item(&value, item);) {
        if (strcmp(key, "user") == 0 && !names_a_user(item))
            add_warning("there is no user ", item, ", so it exempts nobody");
        if (strcmp(key, "region") == 0 && is_unlikely_object(item))
            add_warning(
                "", item,
                " is taken for the file name of an executable or library. To exempt one region, write "
                "OBJECT+0xOFFSET as the summary shows it");
    }
    return warning[0] ? warning : NULL;
}
