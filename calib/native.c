#include "calib/native.h"

#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

static bool encode(const char *name, int levels, struct calib_code *code)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    if (pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding(name, levels, PFM_OS_PERF_EVENT, &encoding) != PFM_SUCCESS)
        return false;
    *code = (struct calib_code){attr.type,    attr.config,       attr.config1,
                                attr.config2, attr.exclude_user, attr.exclude_kernel};
    return true;
}

bool calib_native_encode(const char *name, struct calib_code *code)
{
    return encode(name, PFM_PLM0 | PFM_PLM3, code);
}

void calib_event_encode(const char *name, char kernel_name[static REGUL_EVENT_NAME_SIZE])
{
    struct calib_code code;
    kernel_name[0] = '\0';
    /* A "kernel:" name cannot express config2. */
    if (encode(name, PFM_PLM3, &code) && code.exclude_kernel && !code.exclude_user && !code.config2)
        snprintf(kernel_name, REGUL_EVENT_NAME_SIZE, "kernel:%" PRIu32 ":%#" PRIx64 ":%#" PRIx64, code.type,
                 code.config, code.config1);
}

static void list_event(const char *prefix, int index, calib_native_visitor *visit, void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    char name[REGUL_EVENT_NAME_SIZE], description[2048];
    bool masked = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        masked = true;
        snprintf(name, sizeof name, "%s%s:%s", prefix, event.name, mask.name);
        snprintf(description, sizeof description, "%s (%s)", mask.desc, event.desc);
        visit(context, name, description);
    }
    snprintf(name, sizeof name, "%s%s", prefix, event.name);
    if (!masked)
        visit(context, name, event.desc);
}

void calib_native_list(calib_native_visitor *visit, void *context)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    for (pfm_pmu_t number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            (pmu.type != PFM_PMU_TYPE_CORE && pmu.type != PFM_PMU_TYPE_UNCORE))
            continue;
        char prefix[64] = "";
        if (pmu.type == PFM_PMU_TYPE_UNCORE) /* uncore units have the same event names */
            snprintf(prefix, sizeof prefix, "%s::", pmu.name);
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            list_event(prefix, index, visit, context);
    }
}
