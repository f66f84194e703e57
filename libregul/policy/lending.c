#include "libregul/policy/lending.h"

#include "libregul/policy/parameters.h"

static void begin_phase(struct regul_lending *lending, struct regul_lending_call call, int64_t now_ns)
{
    struct regul_low_phase phase = {call.region, call.remembered ? regul_parameters.horizon_ns : 0};
    int place = 0;
    while (place < REGUL_LOW_PHASES - 1 && lending->phases[place].region != call.region)
        place++;
    if (lending->phases[place].region == call.region)
        phase = lending->phases[place];
    for (; place > 0; place--)
        lending->phases[place] = lending->phases[place - 1];
    lending->phases[0] = phase;
    lending->phase_began_ns = now_ns;
    lending->phase_cores = lending->claimed;
}

/* Returns how much longer the low phase is expected to last. */
static int64_t follow_phase(struct regul_lending *lending, struct regul_lending_call call, int64_t now_ns)
{
    if (lending->phase_cores && call.cores >= lending->phase_cores && !call.trial) {
        lending->phases[0].length_ns = now_ns - lending->phase_began_ns;
        lending->phase_cores = 0;
    } else if (!lending->phase_cores && call.cores < lending->claimed) {
        begin_phase(lending, call, now_ns);
    }
    return lending->phase_cores ? lending->phase_began_ns + lending->phases[0].length_ns - now_ns : 0;
}

static void take_back(struct regul_lending *lending, bool trial, int64_t now_ns)
{
    struct regul_backoff_range range = regul_parameters.hold;
    if (lending->lent_at_ns && !trial) {
        bool brief = now_ns - lending->lent_at_ns < range.first_ns;
        if (!brief || !lending->hold.length_ns)
            regul_backoff_restart(&lending->hold, range, now_ns);
        if (brief)
            regul_backoff_extend(&lending->hold, range, now_ns);
    }
    lending->lent_at_ns = 0;
}

bool regul_lending_update(struct regul_lending *lending, struct regul_lending_call call, int64_t now_ns)
{
    int64_t rest_ns = follow_phase(lending, call, now_ns);
    int before = lending->claimed;
    if (call.cores >= before) {
        if (call.cores > before)
            take_back(lending, call.trial, now_ns);
        lending->claimed = call.cores;
        lending->low_since_ns = 0;
        return call.cores != before;
    }
    if (!lending->low_since_ns) {
        lending->low_since_ns = now_ns;
        lending->peak = 0;
    }
    lending->peak = MAX(lending->peak, call.cores);
    /* The phase's length speaks only for its first step down, since later calls may need more again. */
    int64_t expected_ns = before >= lending->phase_cores ? MAX(call.expected_ns, rest_ns) : call.expected_ns;
    if (now_ns + expected_ns - lending->low_since_ns <
        MAX(lending->hold.length_ns, regul_parameters.hold.first_ns))
        return false;
    lending->claimed = lending->peak;
    lending->low_since_ns = 0;
    lending->lent_at_ns = now_ns;
    return true;
}
