/* Without SQLite there is no queue, so reguld serves only 'regul run --fill'. */
#include "daemon/service.h"
#include "libregul/base/feature.h"

#define EXIT_FAILED 125

bool service_configure(const struct service_options *options)
{
    (void)options;
    return !regul_feature_refuses("sqlite", "the daemon");
}

int service_run(const struct service_options *options)
{
    service_configure(options);
    return EXIT_FAILED;
}
