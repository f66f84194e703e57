#include "ompt_tool/interpose/runtime_sleep.h"

#include <string.h>

#include "ompt_tool/fold/team.h"

static bool waits_were_changed(void)
{
    for (const struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->waiting.changed)
            return true;
    return false;
}

static int sleep_on(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    if (!waits_were_changed())
        return pthread_cond_wait(condition, mutex);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int result = pthread_cond_wait(condition, mutex);
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

void runtime_sleep_redirect(const struct runtime *runtime)
{
    if (runtime->kind != REGUL_LIBOMP || !runtime_is_separate_library(runtime))
        return;
    for (struct elf_cursor cursor = {0}; elf_next_reference(&runtime->object, &cursor);)
        if (strcmp(cursor.reference.name, "pthread_cond_wait") == 0)
            elf_rebind(&runtime->object, cursor.reference.slot, sleep_on);
}
