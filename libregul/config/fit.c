#include "libregul/config/fit.h"

#include <stdio.h>
#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/config/settings.h"
#include "libregul/sys/machine.h"

/* Each is left alone if it is set, or if the one beside it is, which it would overrule. */
static const char *const variables[][2] = {
    {"OMP_NUM_THREADS", "OMP_NUM_THREADS_ALL"},
    {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS"},
    {"MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS"},
    {"BLIS_NUM_THREADS", "BLIS_NT"},
};

static bool is_stated(const char *const names[static 2])
{
    return regul_variable(names[0]) || regul_variable(names[1]);
}

bool regul_fit_is_overruled(void)
{
    return is_stated(variables[0]);
}

/* The pools follow OMP_NUM_THREADS where their own variables are unset, so a stated size holds for them too.
 */
int regul_fit_environment(void)
{
    struct regul_machine machine;
    if (regul_fit_is_overruled() || regul_machine_read(&machine) < 0 || machine.usable == machine.cpus)
        return 0;
    char threads[16];
    snprintf(threads, sizeof threads, "%d", machine.usable);
    for (size_t i = 0; i < REGUL_COUNT(variables); i++)
        if (!is_stated(variables[i]))
            setenv(variables[i][0], threads, 1);
    return machine.usable;
}
