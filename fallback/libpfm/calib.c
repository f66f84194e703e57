/* Without libpfm the CPU's own events have no names. The kernel's generic events are still known. */
#include "calib/native.h"
#include "libregul/base/feature.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool calib_native_encode(const char *name, struct calib_code *code)
{
    return false;
}

/* An unknown name also leads here, in the search for similar names. */
void calib_native_list(calib_native_visitor *visit, void *context)
{
    regul_feature_refuses("libpfm", "the list of this CPU's own events");
}

void calib_event_encode(const char *name, char kernel_name[static REGUL_EVENT_NAME_SIZE])
{
    kernel_name[0] = '\0';
}
