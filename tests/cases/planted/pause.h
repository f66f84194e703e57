/* These programs sleep in place of working, which takes as long on a busy machine as on an idle one. */
#ifndef PLANTED_PAUSE_H
#define PLANTED_PAUSE_H

#include <time.h>

#define DELAY_MS 300

static inline void pause_ms(double ms)
{
    struct timespec left = {0, (long)(ms * 1e6)};
    while (ms > 0 && nanosleep(&left, &left) != 0)
        continue;
}

#endif
