#include "libregul/policy/lending.h"

#include "libregul/base/util.h"

#define MIN_HOLD_NS (4 * REGUL_MS)
#define MAX_HOLD_NS (256 * REGUL_MS)

bool regul_lending_call(struct regul_lending *lending, int cores, bool trial, int64_t expected_ns,
                        int64_t now_ns)
{
    int before = lending->claimed;
    if (cores >= before) {
        if (cores > before && lending->lent_at_ns && !trial) {
            bool brief = now_ns - lending->lent_at_ns < MIN_HOLD_NS;
            lending->hold_ns = brief ? MIN(2 * MAX(lending->hold_ns, MIN_HOLD_NS), MAX_HOLD_NS) : 0;
        }
        if (cores > before)
            lending->lent_at_ns = 0;
        lending->claimed = cores;
        lending->low_since_ns = 0;
        return cores != before;
    }
    if (!lending->low_since_ns) {
        lending->low_since_ns = now_ns;
        lending->peak = 0;
    }
    lending->peak = MAX(lending->peak, cores);
    if (now_ns + expected_ns - lending->low_since_ns < MAX(lending->hold_ns, MIN_HOLD_NS))
        return false;
    lending->claimed = lending->peak;
    lending->low_since_ns = 0;
    lending->lent_at_ns = now_ns;
    return true;
}
