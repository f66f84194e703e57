#include "libregul/policy/lending.h"

#include "libregul/base/util.h"

#define LEAST_STAY_NS (4 * REGUL_MS)
#define MOST_STAY_NS (256 * REGUL_MS)

bool regul_lending_call(struct regul_lending *lending, int cores, bool trial, int64_t expected_ns,
                        int64_t now_ns)
{
    int before = lending->claimed;
    if (cores >= before) {
        if (cores > before && lending->lent_at_ns && !trial) {
            bool brief = now_ns - lending->lent_at_ns < LEAST_STAY_NS;
            lending->stay_ns = brief ? MIN(2 * MAX(lending->stay_ns, LEAST_STAY_NS), MOST_STAY_NS) : 0;
        }
        if (cores > before)
            lending->lent_at_ns = 0;
        lending->claimed = cores;
        lending->calm_since_ns = 0;
        return cores != before;
    }
    if (!lending->calm_since_ns) {
        lending->calm_since_ns = now_ns;
        lending->peak = 0;
    }
    lending->peak = MAX(lending->peak, cores);
    if (now_ns + expected_ns - lending->calm_since_ns < MAX(lending->stay_ns, LEAST_STAY_NS))
        return false;
    lending->claimed = lending->peak;
    lending->calm_since_ns = 0;
    lending->lent_at_ns = now_ns;
    return true;
}
