#include "lab/session.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/util.h"

static void clear_track(struct lab_track *track)
{
    *track = (struct lab_track){0};
    for (int i = 0; i < LAB_HISTORY; i++)
        track->rates[i] = NAN;
}

static void open_track(struct lab_session *session, int index, int event_index)
{
    struct lab_subject *subject = &session->subjects[index];
    struct lab_track *track = &subject->tracks[event_index];
    const struct lab_event *event = &session->events[event_index];
    clear_track(track);
    if (event_index == 0) {
        track->counting = subject->workload.pid && subject->stream.threads;
    } else if (index == LAB_THE_MACHINE) {
        /* The machine's CPU time includes idle time, so it never changes. */
        track->counting =
            event->unit != LAB_NANOSECONDS &&
            lab_meter_open(&track->meter, event, (struct lab_target){.kind = LAB_MACHINE}, track->problem);
    } else if (subject->workload.pid && event->count > 0 && !lab_counts_sockets(event)) {
        struct lab_target target = {.kind = LAB_PROCESS, .pid = subject->workload.pid};
        track->counting = lab_meter_open(&track->meter, event, target, track->problem);
    }
}

static void close_tracks(struct lab_session *session, struct lab_subject *subject)
{
    for (int i = 0; i < session->event_count; i++) {
        lab_meter_close(&subject->tracks[i].meter);
        subject->tracks[i].counting = false;
    }
}

static void add_count(struct lab_session *session, struct lab_subject *subject, int event_index,
                      const struct lab_count *count, int64_t now_ns)
{
    const struct lab_event *event = &session->events[event_index];
    char name[LAB_SUBJECT_SIZE + 16];
    lab_count_add(&subject->tracks[event_index].since_tick, count);
    if (!session->recording.csv)
        return;
    if (subject->number)
        snprintf(name, sizeof name, "%s (%d)", subject->name, subject->number);
    lab_recording_add(&session->recording,
                      &(struct lab_sample){subject->number ? name : subject->name, event->name, event->unit,
                                           session->read_ns, now_ns, *count});
}

static void read_event(struct lab_session *session, int event_index, int64_t now_ns)
{
    struct lab_count sum = {0};
    bool summed = false;
    for (int i = 0; i < session->subject_count; i++) {
        struct lab_subject *subject = &session->subjects[i];
        struct lab_track *track = &subject->tracks[event_index];
        if (!track->counting || i == LAB_ALL_WORKLOADS)
            continue;
        struct lab_count count = {0};
        if (event_index == 0)
            count.events = (double)atomic_exchange(&subject->workload.shared->link.moved_bytes, 0);
        else
            count = lab_meter_read(&track->meter);
        add_count(session, subject, event_index, &count, now_ns);
        if (i >= LAB_FIRST_WORKLOAD) {
            lab_count_add(&sum, &count);
            summed = true;
        }
    }
    session->subjects[LAB_ALL_WORKLOADS].tracks[event_index].counting = summed;
    if (summed)
        add_count(session, &session->subjects[LAB_ALL_WORKLOADS], event_index, &sum, now_ns);
}

/* Call this before any change to the events or workloads, so that no recorded interval spans a change. */
static void read_all(struct lab_session *session)
{
    int64_t now_ns = regul_now_ns();
    for (int i = 0; i < session->event_count; i++)
        read_event(session, i, now_ns);
    session->read_ns = now_ns;
}

void lab_session_open(struct lab_session *session)
{
    session->event_count = 1;
    session->events[0] = (struct lab_event){.name = LAB_BYTES_MOVED, .unit = LAB_BYTES};
    session->subject_count = LAB_FIRST_WORKLOAD;
    for (int i = 0; i < LAB_FIRST_WORKLOAD; i++) {
        snprintf(session->subjects[i].name, LAB_SUBJECT_SIZE,
                 i == LAB_THE_MACHINE ? "machine" : "all workloads");
        open_track(session, i, 0);
    }
    session->read_ns = session->tick_ns = regul_now_ns();
}

void lab_session_tick(struct lab_session *session)
{
    for (int i = LAB_FIRST_WORKLOAD; i < session->subject_count; i++)
        lab_workload_poll(&session->subjects[i].workload);
    read_all(session);
    double seconds = (double)(session->read_ns - session->tick_ns) / REGUL_SECOND;
    session->tick_ns = session->read_ns;
    for (int i = 0; i < session->subject_count; i++) {
        struct lab_subject *subject = &session->subjects[i];
        for (struct lab_track *track = subject->tracks; track < subject->tracks + session->event_count;
             track++) {
            memmove(track->rates, track->rates + 1, sizeof track->rates - sizeof *track->rates);
            track->rates[LAB_HISTORY - 1] =
                track->counting ? lab_count_value(&track->since_tick) / seconds : NAN;
            track->scaled = lab_count_scaled(&track->since_tick);
            track->since_tick = (struct lab_count){0};
        }
        if (i >= LAB_FIRST_WORKLOAD && !subject->workload.pid)
            close_tracks(session, subject);
    }
}

int lab_session_find(const struct lab_session *session, const char *name)
{
    for (int i = 1; i < session->event_count; i++)
        if (strcasecmp(session->picked_names[i], name) == 0 || strcasecmp(session->events[i].name, name) == 0)
            return i;
    return -1;
}

#define REMOVE(array, index, count)                                                                          \
    memmove(&(array)[index], &(array)[(index) + 1], ((count) - (index)-1) * sizeof *(array))

static void drop_event(struct lab_session *session, int index)
{
    for (int i = 0; i < session->subject_count; i++) {
        lab_meter_close(&session->subjects[i].tracks[index].meter);
        REMOVE(session->subjects[i].tracks, index, session->event_count);
    }
    REMOVE(session->picked_names, index, session->event_count);
    REMOVE(session->events, index, session->event_count);
    session->event_count--;
}

bool lab_session_toggle(struct lab_session *session, const char *name, char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_event event;
    int index = lab_session_find(session, name);
    if (index < 0 && !(lab_event_find(&event, name, problem) && lab_meter_try(&event, problem)))
        return false;
    if (index < 0 && lab_session_find(session, event.name) >= 0)
        return lab_fail(problem, "%s would be counted as %s, which is picked already.", name, event.name);
    if (index < 0 && session->event_count > LAB_MAX_PICKED)
        return lab_fail(problem, "the view shows at most %d events. Drop one first.", LAB_MAX_PICKED);
    read_all(session);
    if (index >= 0) {
        drop_event(session, index);
        return true;
    }
    index = session->event_count++;
    session->events[index] = event;
    snprintf(session->picked_names[index], REGUL_EVENT_NAME_SIZE, "%s", name);
    for (int i = 0; i < session->subject_count; i++)
        open_track(session, i, index);
    return true;
}

static void remove_workload(struct lab_session *session, int index)
{
    close_tracks(session, &session->subjects[index]);
    lab_workload_free(&session->subjects[index].workload);
    REMOVE(session->subjects, index, session->subject_count);
    session->subject_count--;
}

/* If the table is full, removes the oldest workload that has been stopped or has ended. */
static bool make_room(struct lab_session *session)
{
    const int most = LAB_FIRST_WORKLOAD + LAB_MAX_WORKLOADS;
    for (int i = LAB_FIRST_WORKLOAD; i < most && session->subject_count == most; i++) {
        struct lab_workload *workload = &session->subjects[i].workload;
        if (workload->stopped || !lab_workload_poll(workload))
            remove_workload(session, i);
    }
    return session->subject_count < most;
}

bool lab_session_start(struct lab_session *session, const char *text, bool kernel,
                       char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_stream stream = {0};
    struct lab_workload workload;
    if (kernel && !lab_stream_parse(&stream, text, problem))
        return false;
    read_all(session);
    if (!make_room(session))
        return lab_fail(problem, "%d workloads are running, which is the most. Stop one first.",
                        LAB_MAX_WORKLOADS);
    if (!lab_workload_prepare(&workload, kernel ? NULL : text, &stream, problem))
        return false;
    int index = session->subject_count++;
    struct lab_subject *subject = &session->subjects[index];
    subject->number = ++session->started;
    subject->workload = workload;
    subject->stream = stream;
    if (kernel)
        lab_stream_name(&stream, subject->name, sizeof subject->name);
    else
        snprintf(subject->name, sizeof subject->name, "%.100s", text);
    for (int i = 0; i < session->event_count; i++)
        open_track(session, index, i);
    lab_workload_begin(&workload);
    return true;
}

void lab_session_stop(struct lab_session *session, int index)
{
    struct lab_workload *workload = &session->subjects[index].workload;
    read_all(session);
    if (workload->pid && !workload->stopped)
        lab_workload_stop(workload);
    else
        remove_workload(session, index);
}

bool lab_session_resize(struct lab_session *session, int index, double factor,
                        char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_subject *subject = &session->subjects[index];
    struct lab_stream stream = subject->stream;
    if (!stream.threads || !subject->workload.pid)
        return lab_fail(problem, "choose a running kernel with the arrow keys first.");
    stream.load.working_set_bytes = (size_t)(factor * (double)stream.load.working_set_bytes) / 1024 * 1024;
    if (!lab_stream_check(&stream, subject->stream.load.working_set_bytes, problem))
        return false;
    read_all(session);
    subject->stream = stream;
    subject->workload.shared->link.working_set_bytes = stream.load.working_set_bytes;
    lab_stream_name(&stream, subject->name, sizeof subject->name);
    return true;
}

bool lab_session_record(struct lab_session *session, char problem[static LAB_PROBLEM_SIZE])
{
    read_all(session);
    if (session->recording.csv)
        return lab_recording_end(&session->recording, problem);
    if (!lab_recording_open(&session->recording, NULL, problem))
        return false;
    lab_recording_begin(&session->recording, session->read_ns);
    return true;
}

void lab_session_close(struct lab_session *session)
{
    /* Signal them all before waiting for any, so that their grace periods overlap. */
    for (int i = LAB_FIRST_WORKLOAD; i < session->subject_count; i++)
        lab_workload_stop(&session->subjects[i].workload);
    while (session->subject_count > 0)
        remove_workload(session, session->subject_count - 1);
}
