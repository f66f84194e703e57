#include "libregul/policy/logarithm.h"

#include <math.h>

#include "libregul/base/util.h"

/* frexp and ldexp are in libc itself. */

double regul_log(double value)
{
    int exponent;
    double fraction = frexp(value, &exponent) * M_SQRT2;
    double z = (fraction - 1) / (fraction + 1), square = z * z;
    return (exponent - 0.5) * M_LN2 +
           2 * z * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7 + square / 9))));
}

double regul_exp(double power)
{
    power = MAX(MIN(power, 700), -700);
    int exponent = (int)(power * M_LOG2E + (power < 0 ? -0.5 : 0.5));
    double rest = power - exponent * M_LN2, sum = 1;
    for (int term = 7; term > 0; term--)
        sum = 1 + sum * rest * (1.0 / term);
    return ldexp(sum, exponent);
}
