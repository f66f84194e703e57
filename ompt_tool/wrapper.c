#include "ompt_tool/wrapper.h"

#include <stdlib.h>

#include "libregul/message.h"

static pthread_key_t lone_key;

static void create_lone_key(void)
{
    pthread_key_create(&lone_key, free);
}

/* The runtimes too end a program that has no memory for a team. */
static struct share *allocate_share(void)
{
    struct share *share = malloc(sizeof *share);
    if (!share) {
        regul_message("out of memory for a nested team");
        abort();
    }
    return share;
}

struct share *wrapper_lone_share(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_lone_key);
    struct share *share = pthread_getspecific(lone_key);
    if (!share) {
        share = allocate_share();
        *share = (struct share){.size = 1, .dynamic = -1, .tickets = &share->own_tickets};
        pthread_setspecific(lone_key, share);
    }
    return share;
}

void wrapper_push_share(void)
{
    share_push(allocate_share());
}

void wrapper_pop_share(void)
{
    if (self.share)
        free(share_pop());
}
