#include "ompt_tool/interpose/wrapper.h"

#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/message.h"

_Thread_local struct runtime *routed_runtime;

static pthread_key_t serial_key;

static void create_serial_key(void)
{
    pthread_key_create(&serial_key, free);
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

struct share *wrapper_serial_share(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_serial_key);
    struct share *share = pthread_getspecific(serial_key);
    if (!share) {
        share = allocate_share();
        *share = (struct share){.size = 1, .dynamic = -1, .tickets = &share->own_tickets};
        pthread_setspecific(serial_key, share);
    }
    return share;
}

/* An incomplete runtime may be another wrapper, which passes the call on to the share's. Once the runtime
 * knows the share, it runs all nested regions itself. */
struct share *wrapper_share_slowly(const struct runtime *runtime)
{
    struct share *share = self.share;
    if (!runtime || !share->runtime)
        return share;
    if (runtime == share->runtime)
        return !share->real_levels && RUNTIME_ASK(runtime, omp_get_level) == share->level ? share : NULL;
    if (!runtime->complete)
        home_join(share, "a library that stands in for OpenMP");
    return NULL;
}

bool wrapper_serves_nested(const struct runtime *runtime, int size)
{
    struct share *share = wrapper_share(runtime);
    if (!share) {
        home_move("a second OpenMP runtime to start a team");
        return false;
    }
    return (!share->joined && GUARD(home_nesting, size == 1 || serve_nests_inactive(share))) ||
           !home_join(share, "the runtime to start a nested team");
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
