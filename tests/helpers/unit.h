/* cmocka, with the headers that it needs before it. */
#ifndef REGUL_TESTS_HELPERS_UNIT_H
#define REGUL_TESTS_HELPERS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's assert_float_equal accepts NaN and infinity as equal to anything. */
#define assert_near(value, expected, tolerance)                                                              \
    do {                                                                                                     \
        double actual = (value), wanted = (expected);                                                        \
        if (!(fabs(actual - wanted) <= (tolerance)))                                                         \
            fail_msg("%s is %g, not %g", #value, actual, wanted);                                            \
    } while (0)

#endif
