#include "ompt_tool/fold/blocks.h"

#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/policy/placement.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/process/resources.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

/* A worker answers only once it is asleep, which may take some time slices after a region. */
#define FIRST_WAIT_NS (100 * REGUL_US)
#define LONGEST_WAIT_NS (4 * REGUL_MS)
#define MOST_WAITS 64
#define MOST_TIMEOUTS 3
#define BLOCKED_CALLS 64

#define BLOCKED "its threads block SIGSYS"

static void divide(struct team *team, int size, int count)
{
    struct blocks *blocks = &team->blocks;
    short nodes[MAX_TEAM] = {0}, order[MAX_TEAM];
    for (int number = 0; number < size; number++)
        nodes[number] = (short)regul_cpu_node(team->pool.slots[number]->cpu);
    for (int number = 1; number < team->pool.slot_count; number++)
        worker_carrier_assign(&team->pool.slots[number]->fiber.worker, 0, 0);
    regul_divide_shares(nodes, size, count, order, blocks->starts);
    for (int place = 0; place < size; place++)
        blocks->slots[place] = team->pool.slots[order[place]];
    bool asleep = false;
    for (int block = 1; block < count; block++)
        asleep |= worker_carrier_assign(&carrier_slot(blocks, block)->fiber.worker, blocks->starts[block],
                                        blocks->starts[block + 1]);
    if (asleep)
        worker_carriers_wake(&team->carry.group);
    blocks->count = count;
    blocks->placed = false;
}

/* Where each worker carries just its own share, it can stay where it would be without regul. */
static void place_carriers(struct team *team, int master_cpu)
{
    struct blocks *blocks = &team->blocks;
    if (blocks->count == blocks->starts[blocks->count] && (team->pins.bound || master_cpu < 0)) {
        turns_release_carriers(&team->pins);
    } else {
        resources_find_slow_cpus();
        for (int block = 1; block < blocks->count; block++)
            turns_place_carrier(&team->pins, carrier_slot(blocks, block), blocks->count, master_cpu);
    }
    blocks->master_cpu = master_cpu;
    blocks->changes++;
    blocks->placed = true;
    blocks->placed_for = team->pins.mask_reads;
}

/* libomp joins its workers at exit, and should not have to wait for them to leave by themselves. */
static void dismiss_at_exit(void)
{
    for (struct team *team = all_teams; team; team = team->next)
        if (!team->carry.announced)
            team_dismiss_carriers(team);
}

static void register_exit_handler(void)
{
    (void)atexit(dismiss_at_exit);
}

/* Returns the first block whose carrier is not present, or 0. */
static int first_absent(const struct blocks *blocks)
{
    for (int block = 1; block < blocks->count; block++)
        if (!worker_carrier_is_present(&carrier_slot(blocks, block)->fiber.worker))
            return block;
    return 0;
}

static const char *call_absent(struct team *team)
{
    struct blocks *blocks = &team->blocks;
    int64_t new_bytes = 0;
    for (int block = 1; block < blocks->count; block++) {
        const struct thread_slot *slot = carrier_slot(blocks, block);
        new_bytes += slot->fiber.worker.stack ? 0 : WORKER_CARRIER_STACK_BYTES;
    }
    bool called = new_bytes == 0 || GUARD(limit_carrier_stacks, resources_allow_memory(new_bytes));
    blocks->called = true;
    for (int block = 1; called && block < blocks->count; block++) {
        struct worker_carrier *worker = &carrier_slot(blocks, block)->fiber.worker;
        called = worker_carrier_is_present(worker) || worker_carrier_call(worker, &team->carry.group);
    }
    return called ? NULL : "the process is near a limit on memory";
}

/* Returns whether all have answered. */
static bool signal_until_present(const struct blocks *blocks)
{
    int64_t wait_ns = FIRST_WAIT_NS;
    for (int waits = 0; waits < MOST_WAITS && first_absent(blocks) && !process_stood_down; waits++) {
        for (int block = 1; block < blocks->count; block++)
            if (!worker_carrier_is_present(&carrier_slot(blocks, block)->fiber.worker))
                carrier_signal(carrier_slot(blocks, block)->entry);
        int64_t until_ns = regul_now_ns() + wait_ns, left_ns = wait_ns;
        for (int block = 1; block < blocks->count && left_ns > 0; block++) {
            struct worker_carrier *worker = &carrier_slot(blocks, block)->fiber.worker;
            if (!worker_carrier_is_present(worker)) {
                futex_wait(&worker->presence, CALLED, left_ns);
                left_ns = until_ns - regul_now_ns();
            }
        }
        wait_ns = MIN(wait_ns * 3 / 2, LONGEST_WAIT_NS);
    }
    return !first_absent(blocks);
}

static const char *call_carriers(struct team *team)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct blocks *blocks = &team->blocks;
    SYSTEM_CALLS_OR_RETURN("regul has stood down");
    pthread_once(&once, register_exit_handler);
    blocks->changes++;
    for (int block = 1; block < blocks->count; block++)
        if (GUARD(carrier_blocks_signal, carrier_slot(blocks, block)->blocks_sigsys)) {
            blocks->blocked_calls = BLOCKED_CALLS;
            return BLOCKED;
        }
    if ((blocks->obstacle = call_absent(team)))
        return blocks->obstacle;
    if (signal_until_present(blocks)) {
        blocks->timeouts = 0;
        return NULL;
    }
    const char *no_answer = "its idle threads do not answer regul's signal";
    team->pool.masks_known = false; /* an inline system call may have changed one */
    blocks->obstacle = ++blocks->timeouts < MOST_TIMEOUTS ? NULL : no_answer;
    return no_answer;
}

const char *blocks_prepare(struct team *team, int size, int count)
{
    struct blocks *blocks = &team->blocks;
    if (count != blocks->count || size != blocks->starts[count])
        divide(team, size, count);
    if (!carrier_takes_signals)
        return blocks->obstacle = "a debugger would stop at the signal that wakes its threads";
    /* libomp's workers wake each other, so a carrier must be able to leave a share that spins. */
    if (team->runtime->kind == REGUL_LIBOMP && size > 2 && !team->pool.master->carrier.dispatches)
        return blocks->obstacle =
                   "regul cannot trap system calls here, so it can be carried on one core only";
    int master_cpu = count <= MAX_SPREAD_TEAM ? sched_getcpu() : -1; /* see turns_spread_workers */
    if (!blocks->placed || blocks->placed_for != team->pins.mask_reads || blocks->master_cpu != master_cpu)
        place_carriers(team, master_cpu);
    /* The call must be announced before the carriers' presence is read: see worker_carrier.c. */
    atomic_thread_fence(memory_order_seq_cst);
    const char *obstacle = first_absent(blocks) ? call_carriers(team) : NULL;
    if (obstacle)
        team_release_carriers(team);
    return obstacle;
}

const char *blocks_obstacle(const struct team *team)
{
    if (team->blocks.blocked_calls > 0 && team->pool.masks_known)
        return BLOCKED;
    return team->runtime->spins ? "its idle threads spin, so it can be carried on one core only"
                                : team->blocks.obstacle;
}
