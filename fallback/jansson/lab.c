/* Without Jansson, a recording from 'regul top' has its CSV file but no page of plots. */
#include <errno.h>

#include "lab/plots.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int lab_write_plots(const char *path, struct lab_series *const *series, int count, bool truncated,
                    const char *csv_path)
{
    return -ELIBACC;
}
