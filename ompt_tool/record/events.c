/* A thread's events go to one mapped window of its file at a time, which bounds the memory that they take. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/limits.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/thread.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static char *map_window(const struct record_thread *thread)
{
    char path[PATH_MAX];
    SYSTEM_CALLS_OR_RETURN(NULL);
    if (thread->window)
        munmap(thread->window, LIVE_WINDOW_BYTES);
    else if (regul_limits_spare_memory() < (int64_t)LIVE_WINDOW_BYTES)
        return NULL;
    size_t from = thread->window_count * LIVE_WINDOW_BYTES;
    int fd = regul_run_path(path, "%s/events-%u", record_part.folder, thread->live->index)
                 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                 : -1;
    if (fd < 0)
        return NULL;
    char *window = MAP_FAILED;
    if (record_reserve_disk(fd, from, from + LIVE_WINDOW_BYTES))
        window = mmap(NULL, LIVE_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)from);
    close(fd);
    if (window == MAP_FAILED)
        return NULL;
    if (from) /* the page faults then fall within the marked flush */
        madvise(window, LIVE_WINDOW_BYTES, MADV_POPULATE_WRITE);
    return window;
}

static void append(struct record_thread *thread, struct live_event event, const union live_details *details)
{
    struct live_event *place = (void *)(thread->window + thread->window_used);
    place->at_ns = event.at_ns;
    place->subject = event.subject;
    if (details)
        memcpy(place + 1, details, sizeof *details);
    __atomic_store_n(&place->type, event.type, __ATOMIC_RELEASE); /* a kill leaves no half event */
    thread->window_used += live_event_size(event.type);
}

/* The flush gets a node of its own, so that its time is not charged to the open call. */
static void mark_flush(struct record_thread *thread, int64_t at_ns, int64_t flush_ns)
{
    append(thread, (struct live_event){at_ns, 0, EVENT_FLUSH},
           &(union live_details){.flushed_ns = at_ns + flush_ns});
    struct live_node *node =
        record_child(thread, record_at(thread->live->open), (struct record_key){.kind = KIND_FLUSH});
    if (!node)
        return;
    node->visits++;
    node->time_ns += flush_ns;
    thread->spent_ns += flush_ns;
    thread->work_ns += flush_ns;
    thread->live->since_ns += flush_ns;
}

static bool next_window(struct record_thread *thread, int64_t at_ns)
{
    int64_t began_ns = regul_now_ns();
    thread->window = map_window(thread);
    thread->window_used = 0;
    thread->events_lost = !thread->window;
    if (thread->events_lost)
        record_note("The trace ends early: its files could not grow, or the program is near its limit on "
                    "memory. The profile goes on.");
    else if (thread->window_count++)
        mark_flush(thread, at_ns, regul_now_ns() - began_ns);
    return thread->window;
}

void record_event(struct record_thread *thread, enum live_event_type type, live_ref subject, int64_t at_ns,
                  const union live_details *details)
{
    if (!record_part.traced || thread->events_lost)
        return;
    /* A flush between a fork and the master's share would put the fork after the workers' shares. */
    size_t reserve = type == EVENT_SHARE_BEGIN ? 0 : live_event_size(EVENT_SHARE_BEGIN);
    bool room = thread->window && thread->window_used + live_event_size(type) + reserve <= LIVE_WINDOW_BYTES;
    if (room || next_window(thread, at_ns))
        append(thread, (struct live_event){at_ns, subject, type}, details);
}
