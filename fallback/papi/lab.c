/* Without PAPI's header there are no presets. */
#include <string.h>
#include <strings.h>

#include "lab/preset.h"
#include "libregul/base/feature.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int lab_preset_find(const char *name, struct lab_term terms[static LAB_MAX_TERMS])
{
    if (strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0)
        regul_feature_refuses("papi", "a preset event");
    return -1;
}

void lab_preset_list(calib_native_visitor *visit, void *context)
{
    regul_feature_refuses("papi", "the list of preset events");
}
