/* Sleeping on a word that other processes may have mapped too. Neither function changes errno. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

/* Sleeps while the word holds the value, and may wake early. */
static inline void regul_shared_futex_wait(atomic_uint *word, unsigned value, int64_t timeout_ns)
{
    int saved_errno = errno;
    struct timespec timeout = {timeout_ns / REGUL_SECOND, timeout_ns % REGUL_SECOND};
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
    errno = saved_errno;
}

static inline void regul_shared_futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
