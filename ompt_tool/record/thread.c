#include "ompt_tool/record/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/meter.h"

#define MAX_NAME_BYTES 255

static _Thread_local struct {
    struct record_thread *own, *worker;
    int saved_errno;
    volatile bool busy; /* keeps instrumented signal handlers and allocators from re-entering */
} local;

static struct threads {
    pthread_mutex_t lock;
    uint32_t count;
    struct record_thread *retired;
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pthread_key_t exit_key;

/* A later thread reuses the state, so that a program which keeps starting threads needs few of them. */
static void retire(void *unused)
{
    (void)unused;
    struct record_thread *thread = local.own;
    if (!thread || thread->call)
        return;
    local.busy = true;
    int64_t now_ns = regul_now_ns();
    record_leave(thread, 1, now_ns, false);
    record_charge(thread, thread->frames[0].node, now_ns);
    thread->live->open = 0;
    local.own = NULL;
    pthread_mutex_lock(&threads.lock);
    thread->next_retired = threads.retired;
    threads.retired = thread;
    pthread_mutex_unlock(&threads.lock);
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, retire);
}

static struct record_thread *create(const uint32_t *master, int number)
{
    SYSTEM_CALLS_OR_RETURN(NULL);
    struct record_thread *thread = record_scratch(sizeof *thread);
    struct live_thread *live = thread ? record_allocate(sizeof *live) : NULL;
    if (!live)
        return NULL;
    thread->live = live;
    thread->nodes.allocate = thread->stacks.allocate = thread->cache.allocate = record_scratch;
    live->index = __atomic_fetch_add(&threads.count, 1, __ATOMIC_RELAXED);
    live->master = master ? *master : live->index;
    live->number = number;
    live->tid = gettid();
    record_publish(live, LIVE_THREAD);
    return thread;
}

static struct record_thread *create_master(void)
{
    struct record_thread *thread = create(NULL, 0);
    struct live_node *root = thread ? record_allocate(sizeof *root) : NULL;
    if (!root)
        return NULL;
    root->thread = thread->live->index;
    record_publish(root, LIVE_NODE);
    thread->frames[0].node = root;
    return thread;
}

static struct record_thread *adopt_or_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct live_process *live = record_process();
    if (!live)
        return NULL;
    SYSTEM_CALLS_OR_RETURN(NULL);
    pthread_mutex_lock(&threads.lock);
    struct record_thread *thread = threads.retired;
    if (thread)
        threads.retired = thread->next_retired;
    pthread_mutex_unlock(&threads.lock);
    if (!thread && !(thread = create_master()))
        return NULL;
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, thread);
    thread->depth = 1;
    thread->lost_functions = thread->lost_phases = 0;
    thread->cursor = thread->frames[0].node;
    thread->cursor->visits++;
    thread->live->since_ns =
        gettid() == live->pid && !thread->live->since_ns ? live->began_ns : regul_now_ns();
    thread->live->open = record_ref(thread->cursor);
    return thread;
}

static bool begin_work(void)
{
    if (local.busy)
        return false;
    local.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    local.saved_errno = errno;
    return true;
}

void record_release(void)
{
    errno = local.saved_errno;
    atomic_signal_fence(memory_order_seq_cst);
    local.busy = false;
}

static struct record_thread *acquire(bool creates)
{
    if (!begin_work())
        return NULL;
    struct record_thread *worker = local.worker;
    if (worker && worker->owner == &local && !__atomic_load_n(&worker->live->released_ns, __ATOMIC_RELAXED))
        return worker;
    if (!local.own && creates)
        local.own = adopt_or_create();
    if (!local.own)
        record_release();
    return local.own;
}

struct record_thread *record_acquire(void)
{
    return acquire(true);
}

struct record_thread *record_acquire_existing(void)
{
    return acquire(false);
}

struct record_thread *record_acquire_worker(struct record_thread **worker, uint32_t master, int number)
{
    if (!begin_work())
        return NULL;
    if (!*worker)
        *worker = create(&master, number);
    if ((local.worker = *worker))
        local.worker->owner = &local;
    else
        record_release();
    return local.worker;
}

void record_thread_after_fork(void)
{
    threads = (struct threads){.lock = PTHREAD_MUTEX_INITIALIZER};
    local.own = local.worker = NULL;
    record_meter_after_fork();
}

static struct live_node *add_node(struct record_thread *thread, const struct live_node *parent,
                                  const struct record_key *key)
{
    struct live_node *node = parent->depth + 1 < LIVE_MAX_DEPTH ? record_allocate(sizeof *node) : NULL;
    if (!node)
        return NULL;
    node->parent = record_ref(parent);
    node->thread = thread->live->index;
    node->depth = parent->depth + 1;
    node->kind = key->kind;
    node->role = key->role;
    node->instrumented = key->instrumented;
    node->site = record_address(key->site);
    if (key->name)
        node->name = record_text(key->name, strnlen(key->name, MAX_NAME_BYTES));
    else
        node->code = record_address(key->code);
    record_publish(node, LIVE_NODE);
    return node;
}

/* Once an object has been loaded or unloaded, an address may mean other code. The reader merges equal nodes.
 */
struct live_node *record_child(struct record_thread *thread, const struct live_node *parent,
                               struct record_key key)
{
    if (!parent)
        return NULL;
    uintptr_t family = (uintptr_t)loader_generation << 40 |
                       (uintptr_t)(2 * key.kind + key.instrumented) << 32 | record_ref(parent);
    struct regul_map_key map_key = {family, (uintptr_t)key.code, (uintptr_t)key.site};
    struct live_node *node = regul_map_get_pointer(&thread->nodes, map_key);
    if (!node && regul_map_reserve(&thread->nodes) && (node = add_node(thread, parent, &key)))
        regul_map_set(&thread->nodes, map_key, (uintptr_t)node);
    return node;
}

void record_charge(struct record_thread *thread, struct live_node *node, int64_t now_ns)
{
    int64_t gap_ns = MAX(now_ns - thread->live->since_ns, 0);
    thread->live->since_ns += gap_ns;
    int64_t taken_ns = thread->by_turns || record_part.counter_count
                           ? record_meter_charge(node, gap_ns, thread->waiting, thread->by_turns)
                           : 0;
    if (thread->waiting)
        return;
    node->time_ns += gap_ns;
    node->taken_ns += taken_ns;
    thread->spent_ns += gap_ns;
    thread->work_ns += gap_ns - taken_ns;
    if (node->kind >= KIND_CRITICAL && node->kind <= KIND_ORDERED)
        thread->lock_ns += gap_ns - taken_ns;
}

static struct live_node *common_ancestor(struct live_node *one, struct live_node *other)
{
    while (one != other && (one->depth || other->depth)) {
        struct live_node **deeper = one->depth > other->depth ? &one : &other;
        *deeper = record_at((*deeper)->parent);
    }
    return one;
}

struct record_frame *record_enter(struct record_thread *thread, struct live_node *node, int64_t now_ns,
                                  bool untraced)
{
    if (!node || thread->depth == RECORD_FRAMES)
        return NULL;
    record_charge(thread, thread->depth ? common_ancestor(thread->cursor, record_at(node->parent)) : node,
                  now_ns);
    if (!untraced)
        record_event(thread, EVENT_ENTER, record_ref(node), now_ns, NULL);
    node->visits++;
    thread->cursor = node;
    thread->live->open = record_ref(node);
    struct record_frame *frame = &thread->frames[thread->depth++];
    *frame = (struct record_frame){.node = node};
    return frame;
}

void record_leave(struct record_thread *thread, int depth, int64_t now_ns, bool untraced)
{
    if (thread->depth > depth)
        record_charge(thread, record_top(thread)->node, now_ns);
    while (thread->depth > depth) {
        struct live_node *node = record_top(thread)->node;
        if (!untraced)
            record_event(thread, EVENT_LEAVE, record_ref(node), now_ns, NULL);
        thread->depth--;
        thread->cursor = record_at(node->parent);
        thread->live->open = thread->depth ? record_ref(record_top(thread)->node) : 0;
    }
}
