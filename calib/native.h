/* The CPU's native events, by their PAPI and libpfm names. libpfm has its own perf_event.h, which clashes
 * with the kernel's, so this interface uses neither. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libregul/policy/model.h"

/* The fields of a perf_event_attr that say what to count. */
struct calib_code {
    uint32_t type;
    uint64_t config, config1, config2;
    bool exclude_user, exclude_kernel;
};

/* Encodes an event for user and kernel mode, unless its name selects one. Returns false if it is unknown. */
bool calib_native_encode(const char *name, struct calib_code *code);

typedef void calib_native_visitor(void *context, const char *name, const char *description);

/* Visits each event of this machine's CPU and uncore, once for each of its unit masks. */
void calib_native_list(calib_native_visitor *visit, void *context);

/* Writes the "kernel:" name that counts the same event in user mode, or "" if there is none. */
void calib_event_encode(const char *name, char kernel_name[static REGUL_EVENT_NAME_SIZE]);
