#include "lab/catalog.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab/meter.h"
#include "libregul/base/util.h"
#include "libregul/counters/kernel_event.h"

#define NEAREST 3

static struct lab_entry *entries;
static size_t entry_count, entry_room;

static void add(void *source, const char *name, const char *description)
{
    if (entry_count == entry_room)
        entries = reallocarray(entries, entry_room = 2 * entry_room + 256, sizeof *entries);
    struct lab_entry entry = {strdup(name), strdup(description), *(enum lab_source *)source};
    if (!entries || !entry.name || !entry.description)
        abort();
    entries[entry_count++] = entry;
}

static void add_kernels(enum lab_source source)
{
    for (const struct regul_kernel_name *known = regul_kernel_names; known->name; known++)
        if ((known->type == PERF_TYPE_SOFTWARE) == (source == LAB_FROM_SOFTWARE))
            add(&source, known->name, known->description);
}

const struct lab_entry *lab_catalog(size_t *count)
{
    if (!entries) {
        add_kernels(LAB_FROM_SOFTWARE);
        add(&(enum lab_source){LAB_FROM_CLOCK}, LAB_TSC, "Ticks of the time-stamp counter, busy or not");
        add_kernels(LAB_FROM_GENERIC);
        lab_preset_list(add, &(enum lab_source){LAB_FROM_PRESET});
        calib_native_list(add, &(enum lab_source){LAB_FROM_NATIVE});
    }
    *count = entry_count;
    return entries;
}

bool lab_entry_matches(const struct lab_entry *entry, const char *text)
{
    if (strpbrk(text, "*?"))
        return fnmatch(text, entry->name, FNM_CASEFOLD) == 0;
    return strcasestr(entry->name, text) || strcasestr(entry->description, text);
}

bool lab_entry_countable(const struct lab_entry *entry, char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_event event;
    return lab_event_parse(&event, entry->name, problem) == 0 && lab_meter_try(&event, problem);
}

static int plain(char letter)
{
    return letter == '_' || letter == '.' || letter == ':' ? '-' : tolower((unsigned char)letter);
}

/* An edit distance in which a wrong letter costs a lot, and one that is missing at either end little. */
static int distance(const char *typed, const char *known)
{
    const int edit = 8;
    int length = (int)strnlen(known, REGUL_EVENT_NAME_SIZE), row[REGUL_EVENT_NAME_SIZE + 1];
    for (int at = 0; at <= length; at++)
        row[at] = at;
    for (; *typed; typed++) {
        int diagonal = row[0];
        row[0] += edit;
        for (int at = 1; at <= length; at++) {
            int replaced = diagonal + (plain(*typed) == plain(known[at - 1]) ? 0 : edit);
            diagonal = row[at];
            row[at] = MIN(replaced, MIN(row[at], row[at - 1]) + edit);
        }
    }
    int least = INT_MAX;
    for (int at = 0; at <= length; at++)
        least = MIN(least, row[at] + length - at);
    return least;
}

void lab_catalog_nearest(const char *name, char text[static LAB_NEAREST_SIZE])
{
    struct {
        const char *name;
        int distance;
    } best[NEAREST + 1];
    for (int i = 0; i < NEAREST; i++)
        best[i] = (__typeof__(*best)){"", INT_MAX};
    size_t count;
    const struct lab_entry *known = lab_catalog(&count);
    for (size_t i = 0; i < count; i++) {
        int far = distance(name, known[i].name), place = NEAREST;
        for (; place > 0 && far < best[place - 1].distance; place--)
            best[place] = best[place - 1];
        best[place] = (__typeof__(*best)){known[i].name, far};
    }
    snprintf(text, LAB_NEAREST_SIZE, "%s, %s and %s", best[0].name, best[1].name, best[2].name);
}
