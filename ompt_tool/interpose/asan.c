/* AddressSanitizer refuses to start unless its library is the first, which a preloaded regul prevents. It
 * asks this function for options before it reads ASAN_OPTIONS, which the user may have replaced. */
#include "ompt_tool/loader/runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORT const char *__asan_default_options(void);
__attribute__((no_sanitize_address)) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
