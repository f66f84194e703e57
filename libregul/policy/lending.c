#include "libregul/policy/lending.h"

#include "libregul/policy/parameters.h"

bool regul_lending_call(struct regul_lending *lending, int cores, bool trial, int64_t expected_ns,
                        int64_t now_ns)
{
    struct regul_backoff_range range = regul_parameters.hold;
    int before = lending->claimed;
    if (cores >= before) {
        if (cores > before && lending->lent_at_ns && !trial) {
            bool brief = now_ns - lending->lent_at_ns < range.first_ns;
            if (!brief || !lending->hold.length_ns)
                regul_backoff_restart(&lending->hold, range, now_ns);
            if (brief)
                regul_backoff_extend(&lending->hold, range, now_ns);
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
    if (now_ns + expected_ns - lending->low_since_ns < MAX(lending->hold.length_ns, range.first_ns))
        return false;
    lending->claimed = lending->peak;
    lending->low_since_ns = 0;
    lending->lent_at_ns = now_ns;
    return true;
}
