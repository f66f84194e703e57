/* Without libarchive no tar file can be opened. */
#include "libregul/base/feature.h"
#include "report/output/tar.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct tar *tar_open(FILE *out, const char *subject)
{
    regul_feature_refuses("libarchive", subject);
    return NULL;
}

void tar_add(struct tar *tar, const char *name, const void *bytes, size_t size)
{
}

bool tar_close(struct tar *tar)
{
    return false;
}
