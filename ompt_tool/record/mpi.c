#include "ompt_tool/record/mpi.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "ompt_tool/record/stack.h"
#include "ompt_tool/record/timeline.h"

static _Thread_local int64_t entered_ns, returned_ns;

static int enter(const char *name, enum live_role role, const void *return_address)
{
    struct record_thread *thread = record_acquire();
    if (!thread)
        return 0;
    int depth = 0;
    if (record_top(thread)->node->kind != KIND_MPI) { /* MPI's functions call each other */
        struct record_key key = {.kind = KIND_MPI, name, .name = name, .role = role};
        struct live_node *node = record_locate(thread, key, return_address, NULL);
        entered_ns = regul_now_ns();
        returned_ns = 0;
        depth = record_enter(thread, node, entered_ns, false) ? thread->depth : 0;
    }
    record_release();
    return depth;
}

static int64_t time_of_return(void)
{
    return returned_ns ? returned_ns : (returned_ns = regul_now_ns());
}

static void leave(int depth, int64_t sent_bytes, int64_t received_bytes)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (depth <= thread->depth) {
        thread->frames[depth - 1].node->sent_bytes += sent_bytes;
        thread->frames[depth - 1].node->received_bytes += received_bytes;
        record_timeline_end_mpi(thread, thread->frames[depth - 1].node, entered_ns, time_of_return());
        record_leave(thread, depth - 1, time_of_return(), false);
    }
    record_release();
}

static void add_event(enum live_event_type type, live_ref communicator, const struct live_message *message,
                      bool at_entry)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    record_event(thread, type, communicator, at_entry ? entered_ns : time_of_return(),
                 &(union live_details){.message = *message});
    record_release();
}

static live_ref keep(enum live_type type, const void *record, size_t size)
{
    struct live_head *copy = record_allocate(size);
    if (copy)
        memcpy(copy + 1, (const struct live_head *)record + 1, size - sizeof *copy);
    return record_publish(copy, type);
}

const struct regul_recorder *record_mpi_recorder(void)
{
    static struct regul_recorder recorder = {false,     NULL, enter,          leave,
                                             add_event, keep, record_process, record_note};
    if (!record_configure())
        return NULL;
    recorder.traced = record_part.traced;
    recorder.folder = record_part.run;
    return &recorder;
}

void record_mpi_explain(const char *format, ...)
{
    if (!record_configure())
        return;
    char reason[NAME_MAX + 200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    regul_message("MPI calls are not recorded: %s", reason);
    if (!record_acquire()) /* a process that only calls MPI has no part yet */
        return;
    record_note(
        "MPI calls are missing, and their time counts as work. regul gave the reason when the program "
        "loaded MPI. See docs/clusters.md.");
    record_release();
}
