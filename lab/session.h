/* The state behind the counters view of 'regul top': events, workloads and rates. Not thread-safe. */
#pragma once

#include "lab/meter.h"
#include "lab/recording.h"
#include "lab/workload.h"

#define LAB_MAX_WORKLOADS 10
#define LAB_MAX_PICKED 16
#define LAB_HISTORY 300

/* Event 0 is always present. It uses no counter: the STREAM kernels report the bytes that they move. */
#define LAB_BYTES_MOVED "bytes-moved"

enum {
    LAB_THE_MACHINE,
    LAB_ALL_WORKLOADS,
    LAB_FIRST_WORKLOAD,
};

/* The meter and the recent rates of one event for one subject. */
struct lab_track {
    bool counting;
    bool scaled;                    /* the newest rate was scaled for multiplexing */
    char problem[LAB_PROBLEM_SIZE]; /* why it is not counting, or "" if the event does not apply */
    struct lab_meter meter;
    struct lab_count since_tick;
    double rates[LAB_HISTORY]; /* events per second, the newest last; NAN where there is none */
};

struct lab_subject {
    int number; /* a workload's serial number, or 0 */
    char name[LAB_SUBJECT_SIZE];
    struct lab_workload workload;
    struct lab_stream stream; /* stream.threads is 0 unless the workload is a STREAM kernel */
    struct lab_track tracks[1 + LAB_MAX_PICKED];
};

struct lab_session {
    int event_count, subject_count, started;
    char picked_names[1 + LAB_MAX_PICKED][REGUL_EVENT_NAME_SIZE];
    struct lab_event events[1 + LAB_MAX_PICKED]; /* as they are counted, which may add ":u" to a name */
    struct lab_subject subjects[LAB_FIRST_WORKLOAD + LAB_MAX_WORKLOADS];
    int64_t read_ns, tick_ns;
    struct lab_recording recording;
};

void lab_session_open(struct lab_session *session);

/* Reads all meters, and appends a rate to every track. Also accepts a zeroed session. */
void lab_session_tick(struct lab_session *session);

/* Returns the index of a picked event, or -1. */
int lab_session_find(const struct lab_session *session, const char *name);

/* Picks an event, or drops it if it is picked. */
bool lab_session_toggle(struct lab_session *session, const char *name, char problem[static LAB_PROBLEM_SIZE]);

/* Starts a STREAM kernel or a shell command, and adds it as the last subject. */
bool lab_session_start(struct lab_session *session, const char *text, bool kernel,
                       char problem[static LAB_PROBLEM_SIZE]);

/* Stops a workload that runs, and removes one that has ended. */
void lab_session_stop(struct lab_session *session, int index);

/* Multiplies a running kernel's working set. */
bool lab_session_resize(struct lab_session *session, int index, double factor,
                        char problem[static LAB_PROBLEM_SIZE]);

/* Starts a recording in the current folder, or ends the one that runs. */
bool lab_session_record(struct lab_session *session, char problem[static LAB_PROBLEM_SIZE]);

/* Ends the workloads. The caller must end any recording first. */
void lab_session_close(struct lab_session *session);
