#include "ompt_tool/fold/sampling.h"

#include "libregul/base/util.h"
#include "libregul/counters/sensor.h"
#include "ompt_tool/process/system_calls.h"

/* So that a region with many barriers stays cheap, only its first waits are timed, and then extrapolated. */
#define MAX_TIMED_WAITS 200

/* The waits of the share that this thread is running. */
static _Thread_local struct timed_waits {
    int count;
    int64_t began_ns, waited_ns, within_ns;
} waits;

void sampling_start(struct share_sample *sample, clockid_t clock)
{
    SYSTEM_CALLS_OR_RETURN();
    sample->running = true;
    regul_sensor_start();
    waits = (struct timed_waits){0};
    sample->clock = clock;
    sample->began_ns = regul_clock_ns(clock);
}

bool sampling_pause(void)
{
    if (system_calls_forbidden || waits.began_ns || ++waits.count > MAX_TIMED_WAITS)
        return false;
    waits.began_ns = regul_clock_ns(self.slot->sample.clock);
    return true;
}

void sampling_resume(void)
{
    if (system_calls_forbidden)
        return;
    int64_t now_ns = regul_clock_ns(self.slot->sample.clock);
    waits.waited_ns += now_ns - waits.began_ns;
    waits.began_ns = 0;
    waits.within_ns = now_ns - self.slot->sample.began_ns;
}

void sampling_stop(struct share_sample *sample)
{
    sample->running = false;
    SYSTEM_CALLS_OR_RETURN();
    int64_t elapsed_ns = regul_clock_ns(sample->clock) - sample->began_ns, waited_ns = waits.waited_ns;
    if (waits.count > MAX_TIMED_WAITS)
        waited_ns = (int64_t)((__int128)elapsed_ns * waited_ns / MAX(waits.within_ns, 1));
    sample->busy_ns += elapsed_ns - waited_ns;
    int64_t events = regul_sensor_stop();
    sample->events += MAX(events, 0);
    sample->failed |= events < 0;
}
