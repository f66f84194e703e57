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

static struct handle **find(struct handles *handles, uintptr_t key)
{
    return tfind(&(struct handle){.key = key}, &handles->tree, by_key);
}

void *handles_find(struct handles *handles, uintptr_t key)
{
    pthread_mutex_lock(&handles->lock);
    struct handle **place = find(handles, key), *oldest = place ? *place : NULL;
    pthread_mutex_unlock(&handles->lock);
    return oldest;
}

static void remove_item(struct handles *handles, struct handle **place, const struct handle *item)
{
    struct handle *oldest = *place, *before = oldest;
    if (item != oldest) {
        while (before->next != item)
            before = before->next;
        before->next = item->next;
        oldest->last = item->next ? oldest->last : before;
    } else if (oldest->next) {
        *place = oldest->next;
        oldest->next->last = oldest->last;
    } else {
        tdelete(oldest, &handles->tree, by_key);
    }
}

void *handles_take_chosen(struct handles *handles, uintptr_t key, handles_chooser *choose,
                          const void *context)
{
    pthread_mutex_lock(&handles->lock);
    struct handle **place = find(handles, key);
    const struct handle *item = place ? *place : NULL;
    if (item && item->next && choose)
        item = choose(item, context);
    if (item)
        remove_item(handles, place, item);
    pthread_mutex_unlock(&handles->lock);
    return (void *)item;
}

void *handles_take(struct handles *handles, uintptr_t key)
{
    return handles_take_chosen(handles, key, NULL, NULL);
}
