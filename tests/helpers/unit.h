/* cmocka, with the headers that it needs before it. */
#ifndef REGUL_TESTS_HELPERS_UNIT_H
#define REGUL_TESTS_HELPERS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
