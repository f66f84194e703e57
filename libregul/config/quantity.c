#include "libregul/config/quantity.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/util.h"
#include "libregul/config/settings.h"

struct unit {
    int64_t factor;
    const char *names[6];
};

static bool parse(const char *text, const struct unit *units, size_t count, int64_t *result)
{
    char digits[32];
    size_t length = strspn(text, "0123456789.");
    double number;
    if (snprintf(digits, sizeof digits, "%.*s", (int)length, text) >= (int)sizeof digits ||
        !regul_parse_decimal(digits, &number))
        return false;
    const char *name = text + length + strspn(text + length, " \t");
    int64_t factor = !*name && number == 0;
    for (const struct unit *unit = units; unit < units + count; unit++)
        for (size_t i = 0; i < REGUL_COUNT(unit->names) && unit->names[i]; i++)
            if (strcasecmp(name, unit->names[i]) == 0)
                factor = unit->factor;
    if (!factor || number * (double)factor > (double)(INT64_MAX / 8))
        return false;
    *result = (int64_t)(number * (double)factor);
    return true;
}

bool regul_parse_duration(const char *text, int64_t *ns)
{
    static const struct unit units[] = {
        {REGUL_MS, {"ms"}},
        {REGUL_SECOND, {"", "s", "sec", "second", "seconds"}},
        {60 * REGUL_SECOND, {"m", "min", "minute", "minutes"}},
        {3600 * REGUL_SECOND, {"h", "hour", "hours"}},
        {86400 * REGUL_SECOND, {"d", "day", "days"}},
    };
    return parse(text, units, REGUL_COUNT(units), ns);
}

bool regul_parse_size(const char *text, int64_t *bytes)
{
    static const struct unit units[] = {
        {1, {"b"}},
        {1024, {"k", "kb", "kib"}},
        {REGUL_MIB, {"m", "mb", "mib"}},
        {REGUL_MIB << 10, {"g", "gb", "gib"}},
        {REGUL_MIB << 20, {"t", "tb", "tib"}},
    };
    return parse(text, units, REGUL_COUNT(units), bytes);
}

struct regul_size_text regul_size_text(int64_t bytes)
{
    const char *unit = "BKMGT";
    double number = (double)bytes;
    for (; number >= 1024 && unit[1]; unit++)
        number /= 1024;
    struct regul_size_text size;
    snprintf(size.text, sizeof size.text, "%.4g%c", number, *unit);
    return size;
}

bool regul_parse_whole(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < least || number > most)
        return false;
    *value = number;
    return true;
}
