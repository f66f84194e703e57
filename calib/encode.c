/* Apart from events.c, because libpfm brings a perf_event.h of its own that clashes with the kernel's. */
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

#include "calib/events.h"

void calib_event_encode(const char *name, char kernel_name[static REGUL_EVENT_NAME_SIZE])
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    kernel_name[0] = '\0';
    /* A kernel name counts user mode alone, and carries no third word of configuration. */
    if (pfm_initialize() == PFM_SUCCESS &&
        pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) == PFM_SUCCESS &&
        attr.exclude_kernel && !attr.exclude_user && !attr.config2)
        snprintf(kernel_name, REGUL_EVENT_NAME_SIZE, "kernel:%" PRIu32 ":%#" PRIx64 ":%#" PRIx64, attr.type,
                 attr.config, attr.config1);
}
