/* Reads the files of an OTF2 archive through the OTF2 library, one location at a time, since the library
 * holds two chunks for each open one. Whatever fails gives a message that names the file. */
#ifndef REGUL_REPORT_TRACE_ARCHIVE_H
#define REGUL_REPORT_TRACE_ARCHIVE_H

#include <otf2/otf2.h>
#include <stdbool.h>

struct archive {
    OTF2_Reader *reader;
    char *stem;      /* the anchor's path without ".otf2" */
    bool plain;      /* each location has files of its own */
    bool local_defs; /* its locations have definitions of their own */
};

/* The anchor's name ends in ".otf2". Close it either way. */
bool archive_open(struct archive *archive, const char *anchor);
void archive_close(struct archive *archive);

bool archive_read_definitions(struct archive *archive, const OTF2_GlobalDefReaderCallbacks *callbacks,
                              void *context);

/* Adds the number of events to total. A callback that finds nonsense interrupts it. */
bool archive_read_events(struct archive *archive, OTF2_LocationRef location, uint64_t declared_events,
                         const OTF2_EvtReaderCallbacks *callbacks, void *context, int64_t *total);

#endif
