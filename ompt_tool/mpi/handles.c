#include "ompt_tool/mpi/handles.h"

#include <search.h>
#include <stdlib.h>

static int by_key(const void *left, const void *right)
{
    uintptr_t a = ((const struct handle *)left)->key, b = ((const struct handle *)right)->key;
    return (a > b) - (a < b);
}

bool handles_add(struct handles *handles, uintptr_t key, void *kept)
{
    struct handle *handle = kept;
    *handle = (struct handle){key, NULL, handle};
    pthread_mutex_lock(&handles->lock);
    struct handle **oldest = tsearch(handle, &handles->tree, by_key);
    if (oldest && *oldest != handle) {
        (*oldest)->last->next = handle;
        (*oldest)->last = handle;
    }
    pthread_mutex_unlock(&handles->lock);
    if (!oldest)
        free(kept);
    return oldest;
}

static void *find(struct handles *handles, uintptr_t key, bool take)
{
    pthread_mutex_lock(&handles->lock);
    struct handle **place = tfind(&(struct handle){.key = key}, &handles->tree, by_key);
    struct handle *oldest = place ? *place : NULL;
    if (oldest && take && oldest->next) {
        *place = oldest->next;
        oldest->next->last = oldest->last;
    } else if (oldest && take) {
        tdelete(oldest, &handles->tree, by_key);
    }
    pthread_mutex_unlock(&handles->lock);
    return oldest;
}

void *handles_find(struct handles *handles, uintptr_t key)
{
    return find(handles, key, false);
}

void *handles_take(struct handles *handles, uintptr_t key)
{
    return find(handles, key, true);
}
