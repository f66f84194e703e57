/* Opens an OTF2 archive for writing, with a bound on the memory that its buffers take. */
#pragma once

#include <otf2/otf2.h>

/* The attributes of THREAD_FORK, by their numbers in the trace. */
enum {
    FORK_CORES,
    FORK_FOLDED,
    FORK_JOBS,
    FORK_ATTRIBUTES
};

/* Returns NULL on failure. No definition may list more than that many locations. */
OTF2_Archive *part_archive_open(const char *folder, const char *name, size_t locations);
