/* The natural logarithm and its inverse, to eight digits. libregul.so may not load libm into a program. */
#pragma once

/* The value must be positive and finite. */
double regul_log(double value);

/* The argument is first held between -700 and 700. */
double regul_exp(double power);
