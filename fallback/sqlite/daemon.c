/* Without SQLite there is no queue, so reguld serves only 'regul run --fill'. */
#include "daemon/service.h"
#include "libregul/base/feature.h"

int service_run(const struct service_options *options)
{
    (void)options;
    regul_feature_refuses("sqlite", "the daemon");
    return EXIT_FAILED;
}

int service_check(const struct service_options *options)
{
    return service_run(options);
}

int service_recover(const struct service_options *options, const char *backup)
{
    (void)backup;
    return service_run(options);
}
