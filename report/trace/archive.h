/* Reads an OTF2 archive one location (thread) at a time, since the OTF2 library holds two chunks of memory
 * for each open one. Each failure prints a message that names the file. Not thread-safe. */
#pragma once

#include <otf2/otf2.h>
#include <stdbool.h>

struct archive {
    OTF2_Reader *reader;
    char *stem;      /* the anchor's path without ".otf2" */
    bool plain;      /* each location has files of its own */
    bool local_defs; /* its locations have definitions of their own */
};

/* The anchor file's name must end in ".otf2". Call archive_close even if this fails. */
bool archive_open(struct archive *archive, const char *anchor);
void archive_close(struct archive *archive);

bool archive_read_definitions(struct archive *archive, const OTF2_GlobalDefReaderCallbacks *callbacks,
                              void *context);

/* Whether a location's events are there and whole. If not, it prints why, unless it is quiet. */
bool archive_check_events(const struct archive *archive, OTF2_LocationRef location, uint64_t declared_events,
                          bool quiet);

/* Adds the number of events to total. If a callback interrupts, the file is reported as damaged. */
bool archive_read_events(struct archive *archive, OTF2_LocationRef location, uint64_t declared_events,
                         const OTF2_EvtReaderCallbacks *callbacks, void *context, int64_t *total);
