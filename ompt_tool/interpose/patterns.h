/* Matches symbol names against lists of shell patterns. */
#ifndef REGUL_INTERPOSE_PATTERNS_H
#define REGUL_INTERPOSE_PATTERNS_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>

#include "libregul/util.h"

/* Comparing the plain beginning first makes it fast enough for the thousands of symbols in libc. */
static inline bool patterns_match(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *pattern = patterns[i], *rest = name;
        while (*pattern && *pattern == *rest)
            pattern++, rest++;
        if (*pattern == '*' || *pattern == '[' ? fnmatch(pattern, rest, 0) == 0 : *pattern == *rest)
            return true;
    }
    return false;
}

#define MATCHES(name, patterns) patterns_match(name, patterns, REGUL_COUNT(patterns))

#endif
