/* Compares real numbers. cmocka's assert_float_equal accepts NaN and infinity as equal to anything. */
#ifndef REGUL_TESTS_LIBREGUL_NEAR_H
#define REGUL_TESTS_LIBREGUL_NEAR_H

#include <math.h>

#include "tests/helpers/unit.h"

#define assert_near(value, expected, tolerance)                                                              \
    do {                                                                                                     \
        double actual = (value), wanted = (expected);                                                        \
        if (!(fabs(actual - wanted) <= (tolerance)))                                                         \
            fail_msg("%s is %g, not %g", #value, actual, wanted);                                            \
    } while (0)

#endif
