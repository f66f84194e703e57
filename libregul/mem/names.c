#include "libregul/mem/names.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/mem/error.h"
#include "libregul/mem/observer.h"

#define MAX_RANGES 4096
#define MAX_NAMES 65536

/* A range stays after it is replaced, for the samples that have not been drained yet. */
struct range {
    uint64_t start, end, since_ns;
    const char *name;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *ranges; /* the oldest first */
static size_t range_count, name_count;
static void *names;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const char *intern_name(const char *name)
{
    char **found = tfind(name, &names, compare_names);
    if (found)
        return *found;
    char *copy = name_count < MAX_NAMES ? strdup(name) : NULL;
    if (copy && tsearch(copy, &names, compare_names)) {
        name_count++;
        return copy;
    }
    free(copy);
    return NULL;
}

/* A range is obsolete if a later one covers it, or if it has no name and overlaps no earlier one. */
static bool is_obsolete(size_t index, size_t kept)
{
    const struct range *range = &ranges[index];
    for (size_t later = index + 1; later < range_count; later++)
        if (ranges[later].start <= range->start && range->end <= ranges[later].end)
            return true;
    for (size_t earlier = 0; earlier < kept && !range->name; earlier++)
        if (ranges[earlier].start < range->end && range->start < ranges[earlier].end)
            return false;
    return !range->name;
}

/* The array has one spare element, so that a name can be removed even when the table is full. */
static int add_range(struct range range)
{
    if (!ranges && !(ranges = calloc(MAX_RANGES + 1, sizeof *ranges)))
        return regul_mem_out_of_memory();
    if (range.name && !(range.name = intern_name(range.name)))
        return regul_mem_fail(ENOSPC, "a process may use 65,536 different names");
    ranges[range_count++] = range;
    if (range_count <= MAX_RANGES)
        return 0;
    size_t kept = 0;
    for (size_t i = 0; i < range_count; i++)
        if (!is_obsolete(i, kept))
            ranges[kept++] = ranges[i];
    range_count = MIN(kept, MAX_RANGES);
    return kept <= MAX_RANGES ? 0 : regul_mem_fail(ENOSPC, "4,096 ranges may have a name at one time");
}

int regul_mem_name(const void *start, size_t length, const char *name)
{
    uintptr_t first = (uintptr_t)start;
    if (length == 0 || first + length < first)
        return regul_mem_fail(EINVAL, "the range is empty, or runs past the last address");
    if (name && (!name[0] || strlen(name) >= REGUL_MAX_RANGE_NAME))
        return regul_mem_fail(EINVAL, "a name must have from 1 to 95 bytes");
    pthread_mutex_lock(&lock);
    int result = add_range((struct range){first, first + length, regul_now_ns(), name});
    pthread_mutex_unlock(&lock);
    if (result == 0 && &regul_observer_1)
        regul_observer_1.name(start, length, name);
    return result;
}

void regul_names_apply(struct regul_mem_sample *samples, size_t count)
{
    pthread_mutex_lock(&lock);
    for (struct regul_mem_sample *sample = samples; sample < samples + count; sample++)
        for (size_t i = range_count; i-- > 0;)
            if (ranges[i].start <= sample->address && sample->address < ranges[i].end &&
                ranges[i].since_ns <= sample->time_ns) {
                sample->name = ranges[i].name;
                break;
            }
    pthread_mutex_unlock(&lock);
}
