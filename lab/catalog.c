#include "lab/catalog.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "lab/meter.h"

static struct lab_entry *entries;
static size_t entry_count, entry_capacity;

static void add(void *source, const char *name, const char *description)
{
    if (entry_count == entry_capacity)
        entries = reallocarray(entries, entry_capacity = 2 * entry_capacity + 256, sizeof *entries);
    struct lab_entry entry = {strdup(name), strdup(description), *(enum lab_source *)source};
    if (!entries || !entry.name || !entry.description)
        abort();
    entries[entry_count++] = entry;
}

const struct lab_entry *lab_catalog(size_t *count)
{
    if (!entries)
        for (enum lab_source source = 0; source <= LAB_FROM_NATIVE; source++)
            lab_event_list(source, add, &source);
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
