/* Asks the kernel for each feature that regul uses and that Linux 4.18 lacks. Its version cannot tell, since
 * vendors add features to old kernels, and a container's filter may refuse them. */
#pragma once

#include <stdbool.h>

struct kernel_feature {
    const char *fact; /* its name in the JSON output */
    bool (*is_missing)(void);
    const char *consequence;
};

/* The last entry has no fact. */
extern const struct kernel_feature kernel_features[];
