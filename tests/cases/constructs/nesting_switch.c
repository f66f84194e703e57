/* Nesting is turned on and off between regions, and then by a share for itself. */
#include "tests/cases/case.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static int inner_team(void)
{
    int size = 0;
#pragma omp parallel num_threads(2)
    count(&size);
    return size;
}

enum step {
    QUICK,
    FROM_OUTSIDE,
    ASK_WITHIN,
    NEST_WITHIN
};

static void region(enum step step)
{
#pragma omp parallel
    if (step == FROM_OUTSIDE) {
        CHECK(inner_team() == 1 + omp_get_nested());
    } else if (step != QUICK) {
        omp_set_max_active_levels(3);
        CHECK(omp_get_max_active_levels() == 3 && omp_get_nested());
        omp_set_nested(false);
        CHECK(omp_get_max_active_levels() == 1 && inner_team() == 1);
        omp_set_nested(true);
        CHECK(omp_get_max_active_levels() == omp_get_supported_active_levels());
        CHECK(step == ASK_WITHIN || inner_team() == 2);
    }
}

static void call(bool full)
{
    omp_set_nested(full);
    region(full ? FROM_OUTSIDE : QUICK);
}

int main(void)
{
    make_calls(call);
    omp_set_nested(false);
    region(ASK_WITHIN);
    region(NEST_WITHIN);
    CHECK(omp_get_max_active_levels() == 1);
    puts("ok");
}
