/* A trace's global definitions as its file has them. They may refer to each other in any order. */
#pragma once

#include "report/run/heap.h"
#include "report/trace/archive.h"

enum record_kind {
    RECORD_STRING,
    RECORD_ATTRIBUTE,
    RECORD_HOST,
    RECORD_PROCESS,
    RECORD_LOCATION,
    RECORD_REGION,
    RECORD_GROUP,
    RECORD_COMM,
    RECORD_WINDOW,
    RECORD_DIMENSION,
    RECORD_TOPOLOGY,
    RECORD_COORDINATE,
};

/* Each kind uses only some of the fields. */
struct record {
    enum record_kind kind;
    uint64_t id;
    OTF2_StringRef name, description, file;
    uint32_t owner;  /* a process's host, a location's process, a topology's or window's communicator, a
                      * coordinate's  topology, or a communicator's group */
    uint32_t second; /* an intercommunicator's other group */
    uint64_t number; /* a location's events, a region's line, a dimension's size or a coordinate's rank */
    uint8_t type, paradigm;
    uint32_t flags;
    char *text;
    uint64_t *members; /* or dimensions, or coordinates */
    uint32_t member_count;
};

struct trace_records {
    LIST(struct record) all;
    struct regul_map numbers;
    uint64_t ticks_per_second, first_tick, ticks;
};

/* Call trace_records_free even if reading fails. */
bool trace_records_read(struct trace_records *records, struct archive *archive);
void trace_records_free(struct trace_records *records);

/* Moves to the next record of a kind, or from NULL to the first. Returns false after the last. */
bool trace_next_record(const struct trace_records *records, enum record_kind kind,
                       const struct record **record);

/* Returns NULL if there is none. */
const struct record *trace_record(const struct trace_records *records, enum record_kind kind, uint64_t id);

/* Returns "" if there is none. */
const char *trace_string(const struct trace_records *records, OTF2_StringRef id);
