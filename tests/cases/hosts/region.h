/* An ordinary self-checking region, for programs that test something outside the region. */
#ifndef REGION_H
#define REGION_H

#include "tests/cases/case.h"

static inline void checked_region(bool shares_work)
{
    int team = omp_get_max_threads(), seen[MAX_TEAM] = {0}, hits[16] = {0};
#pragma omp parallel
    {
        if (shares_work) {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 16; i++)
                count(&hits[i]);
        }
        count(&seen[omp_get_thread_num()]);
    }
    CHECK(check_and_clear(seen, team, 1) && check_and_clear(hits, 16, shares_work));
}

#endif
