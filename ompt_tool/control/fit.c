#include "ompt_tool/control/fit.h"

#include <sys/auxv.h>

#include "libregul/config/config.h"
#include "libregul/config/fit.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

void fit_process(bool has_runtime)
{
    static bool done;
    if (done || !(has_runtime || regul_variable("REGUL_FIT")) || getauxval(AT_SECURE))
        return;
    done = true;
    system_calls_check_inherited_filter();
    SYSTEM_CALLS_OR_RETURN();
    struct regul_settings settings;
    char error[512]; /* the first region reports it */
    if (!process.stats && !thread_has_small_stack() &&
        regul_config_load(&settings, error, sizeof error) == 0 && settings.fit &&
        !regul_config_exempt_process() && !regul_config_disabled())
        regul_fit_environment();
}
