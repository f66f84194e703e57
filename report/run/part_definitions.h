/* Writes the definitions of a run's trace from its parts' trace.json. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "report/run/part_archive.h"

struct join {
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *writer;
    bool failed;
    /* Their numbers, by key. */
    json_t *strings, *hosts, *worlds, *regions, *communicators, *topologies, *windows, *rank_groups;
    uint32_t processes, groups, dimensions;
    uint64_t locations;
};

/* Defines the hosts, processes and threads, and sets each part's first "location". Call join_end even if it
 * fails. */
bool join_begin(struct join *join, const char *folder, json_t **parts, size_t count, size_t locations);

/* Defines what a part's events refer to, and writes its mapping tables. */
bool join_part(struct join *join, const json_t *part);

bool join_end(struct join *join);
