#include "ompt_tool/record/task_waits.h"

#include "libregul/base/util.h"
#include "ompt_tool/record/thread.h"

#define MIN_WAIT_NS (10 * REGUL_US) /* less is the runtime's search for the next task */

bool record_task_wait_begin(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return false;
    bool works = thread->call && !thread->waiting;
    thread->task_wait_since_ns = works ? regul_now_ns() : 0;
    record_release();
    return works;
}

bool record_task_wait_end(void)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return false;
    int64_t since_ns = thread->task_wait_since_ns, now_ns = since_ns ? regul_now_ns() : 0;
    thread->task_wait_since_ns = 0;
    if (now_ns - since_ns >= MIN_WAIT_NS && since_ns >= thread->live->since_ns) {
        struct live_node *node =
            record_child(thread, record_top(thread)->node, (struct record_key){.kind = KIND_TASK_WAIT});
        if (record_enter(thread, node, since_ns, false))
            record_leave(thread, thread->depth - 1, now_ns, false);
    }
    record_release();
    return since_ns;
}
