/* A wait that doubles each time that it is needed again. It starts zeroed. Pure. */
#pragma once

#include "libregul/base/util.h"

struct regul_backoff_range {
    int64_t first_ns, longest_ns;
};

struct regul_backoff {
    int64_t length_ns, until_ns;
};

static inline void regul_backoff_extend(struct regul_backoff *backoff, struct regul_backoff_range range,
                                        int64_t now_ns)
{
    backoff->length_ns = MIN(MAX(2 * backoff->length_ns, range.first_ns), range.longest_ns);
    backoff->until_ns = now_ns + backoff->length_ns;
}

/* The same, but from the first length again if the last wait ended more than calm_ns ago. */
static inline void regul_backoff_extend_if_recent(struct regul_backoff *backoff,
                                                  struct regul_backoff_range range, int64_t calm_ns,
                                                  int64_t now_ns)
{
    if (now_ns - backoff->until_ns > calm_ns)
        backoff->length_ns = 0;
    regul_backoff_extend(backoff, range, now_ns);
}

/* Begins a wait of the first length. */
static inline void regul_backoff_restart(struct regul_backoff *backoff, struct regul_backoff_range range,
                                         int64_t now_ns)
{
    backoff->length_ns = 0;
    regul_backoff_extend(backoff, range, now_ns);
}

static inline bool regul_backoff_waits(const struct regul_backoff *backoff, int64_t now_ns)
{
    return now_ns < backoff->until_ns;
}
