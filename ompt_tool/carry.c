#include "ompt_tool/carry.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/util.h"
#include "ompt_tool/cpu.h"
#include "ompt_tool/sampling.h"
#include "ompt_tool/team.h"
#include "ompt_tool/threads.h"

#define GUARD_BYTES ((size_t)64 << 10)
#define STACK_MARGIN 128 /* an unwinder may look just beyond the first frame */
#define RUNNING 0
#define ONLOOKER_NAP_NS (10 * REGUL_MS)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE void enter_share(struct team *team, struct share *share)
{
    struct carry *carry = &team->carry;
    share->size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    share->level = 1;
    share->max_threads = 0;
    share->dynamic = -1;
    share->levels_beyond = 0;
    share->team = team;
    share->tickets = &carry->tickets;
    share->next_first_ticket = 0;
    self.share = share;
    if (carry->first_loop.kind)
        share_begin_loop(share, carry->first_loop);
}

static void *fiber_main(void *argument)
{
    struct seat *seat = argument;
    struct fiber *fiber = &seat->fiber;
    fiber->begun = true;
    enter_share(seat->team, &fiber->share);
    seat->team->carry.body(seat->team, &fiber->share);
    self.share = NULL;
    fiber->begun = false;
    return fiber->carrier_context;
}

__attribute__((cold)) static bool make_stack(struct seat *seat)
{
    struct fiber *fiber = &seat->fiber;
    pthread_attr_t attributes;
    size_t size = 0;
    if (pthread_getattr_np(seat->thread, &attributes) != 0)
        return false;
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    size = roundup(size, GUARD_BYTES) + GUARD_BYTES;
    if (size > fiber->stack_size) {
        char *stack = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
        if (stack == MAP_FAILED)
            return false;
        mprotect(stack, GUARD_BYTES, PROT_NONE);
        madvise(stack, size, MADV_NOHUGEPAGE);
        if (fiber->stack)
            munmap(fiber->stack, fiber->stack_size);
        fiber->stack = stack;
        fiber->stack_size = size;
    }
    fiber->stack_for = seat->tid;
    return true;
}

static int block_start(int size, int carriers, int carrier)
{
    return (carrier * size + carriers - 1) / carriers;
}

bool carry_prepare(struct team *team, int size, int carriers)
{
    for (int number = 1; number < size; number++) {
        struct seat *seat = team->seats[number];
        pid_t tid = seat->tid;
        if (!tid)
            return false;
        if (seat->fiber.stack_for != tid) {
            int saved_errno = errno;
            bool made = make_stack(seat);
            errno = saved_errno;
            if (!made)
                return false;
        }
        if (!helper_start(&seat->fiber.rescuer, seat)) /* when it is needed, there may be no more threads */
            return false;
    }
    for (int carrier = 1; carrier < carriers; carrier++) {
        struct seat *seat = team->seats[block_start(size, carriers, carrier)];
        if (!helper_start(&seat->fiber.carrier, seat))
            return false;
    }
    atomic_store_explicit(&team->carry.size, size, memory_order_relaxed);
    atomic_store_explicit(&team->carry.carriers, carriers, memory_order_relaxed);
    team->carry.own_end = carriers > 1 ? block_start(size, carriers, 1) : size;
    return true;
}

/* Nothing between the two changes of the thread pointer may touch thread-local data. */
ALWAYS_INLINE void resume(struct seat *seat)
{
    struct fiber *fiber = &seat->fiber;
    void *own_pointer = cpu_thread_pointer();
    uint64_t own_mode = cpu_fp_mode(), mode = seat->fp_mode;
    cpu_change_fp_mode(own_mode, mode);
    cpu_set_thread_pointer(seat->thread_pointer);
    if (fiber->begun)
        cpu_switch(&fiber->carrier_context, fiber->context);
    else
        cpu_start(&fiber->carrier_context, fiber->stack + fiber->stack_size - STACK_MARGIN, fiber_main, seat);
    cpu_set_thread_pointer(own_pointer);
    seat->fp_mode = cpu_fp_mode();
    seat->fp_carried |= seat->fp_mode != mode;
    cpu_change_fp_mode(seat->fp_mode, own_mode);
}

/* What one thread has brought to a phase's end. It counts them all at once, since the phase cannot end while
 * it still runs a share. */
struct arrivals {
    int count;
    bool finished;
};

/* Returns whether that has ended the phase. */
ALWAYS_INLINE bool arrive(struct carry *carry, unsigned phase, struct arrivals arrivals)
{
    int missing = atomic_load_explicit(&carry->size, memory_order_relaxed) - arrivals.count;
    if (missing > 0) {
        /* Each arrival releases its shares' writes, and the last acquires them all for the next phase. */
        if (atomic_fetch_add_explicit(&carry->arrived, arrivals.count, memory_order_acq_rel) < missing)
            return false;
        atomic_store_explicit(&carry->arrived, 0, memory_order_relaxed);
    }
    /* Before the phase, so that a helper which sees the next call's phase knows that it is dismissed. */
    if (arrivals.finished)
        atomic_store_explicit(&carry->serial, carry->serial + 1, memory_order_relaxed);
    /* The store is ordered before the load below, against a waiter's two steps. A thread that has run every
     * share saves that fence: only onlookers can be waiting, and they wake by themselves. */
    if (missing > 0)
        atomic_store(&carry->phase, phase + 2);
    else
        atomic_store_explicit(&carry->phase, phase + 2, memory_order_release);
    if (atomic_load(&carry->sleepers) > 0)
        futex_wake(&carry->phase);
    return true;
}

ALWAYS_INLINE struct arrivals run_shares(struct team *team, unsigned phase, int first, int end,
                                         struct arrivals arrivals)
{
    for (int number = first; number < end; number++) {
        struct seat *seat = team->seats[number];
        unsigned expected = phase;
        if (!atomic_compare_exchange_strong(&seat->fiber.turn, &expected, RUNNING))
            continue;
        if (team->carry.sampled)
            sampling_start(seat);
        resume(seat);
        if (seat->sampled)
            sampling_stop(seat);
        arrivals = (struct arrivals){arrivals.count + 1, !seat->fiber.begun};
        atomic_store_explicit(&seat->fiber.turn, phase + 2, memory_order_release);
    }
    return arrivals;
}

/* An onlooker is a helper that has found all its shares taken. */
static void await_phase_end(struct team *team, unsigned phase, bool onlooker)
{
    struct carry *carry = &team->carry;
    if (spin_while_equal(&carry->phase, phase, team->pins.cores == 0 && carry->carriers > 1))
        return;
    atomic_fetch_add(&carry->sleepers, 1);
    while (atomic_load(&carry->phase) == phase)
        futex_wait(&carry->phase, phase, onlooker ? ONLOOKER_NAP_NS : 0);
    atomic_fetch_sub(&carry->sleepers, 1);
}

void carry_serve(struct team *team, unsigned serial, int first, int end)
{
    struct carry *carry = &team->carry;
    for (;;) {
        unsigned phase = atomic_load_explicit(&carry->phase, memory_order_acquire);
        if (atomic_load_explicit(&carry->serial, memory_order_relaxed) != serial)
            return;
        struct arrivals arrivals = run_shares(team, phase, first, end, (struct arrivals){0});
        if (arrivals.count == 0 || !arrive(carry, phase, arrivals))
            await_phase_end(team, phase, arrivals.count == 0);
    }
}

/* Share 0 never leaves the master's stack. It has always come to the barrier before the master runs another.
 */
ALWAYS_INLINE void master_barrier(struct team *team, bool finished)
{
    struct carry *carry = &team->carry;
    struct seat *seat = team->seats[0];
    unsigned phase = atomic_load_explicit(&carry->phase, memory_order_relaxed);
    if (seat->sampled)
        sampling_stop(seat);
    if (!arrive(carry, phase, run_shares(team, phase, 1, carry->own_end, (struct arrivals){1, finished})))
        await_phase_end(team, phase, false);
    if (carry->sampled && !finished)
        sampling_start(seat);
}

void carry_barrier(struct team *team, int number)
{
    struct fiber *fiber = &team->seats[number]->fiber;
    if (number == 0)
        master_barrier(team, false);
    else
        cpu_switch(&fiber->context, fiber->carrier_context);
}

/* libomp hands the master's floating-point mode to the team at each fork, and takes it back at the end. */
static bool inherits_fp_mode(const struct team *team)
{
    return CPU_LIBOMP_HANDS_ON_FP_MODE && team->runtime->kind == REGUL_LIBOMP;
}

void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop)
{
    struct carry *carry = &team->carry;
    int size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    int carriers = atomic_load_explicit(&carry->carriers, memory_order_relaxed);
    unsigned phase = atomic_load_explicit(&carry->phase, memory_order_relaxed);
    unsigned serial = atomic_load_explicit(&carry->serial, memory_order_relaxed);
    atomic_store_explicit(&carry->tickets, 0, memory_order_relaxed);
    carry->body = body;
    carry->sampled = team->call.sampled;
    if (first_loop)
        carry->first_loop = *first_loop;
    else
        carry->first_loop.kind = 0;

    bool inherit = inherits_fp_mode(team);
    if (inherit)
        team->seats[0]->fp_mode = cpu_fp_mode();
    for (int number = 1; number < size; number++) {
        if (inherit)
            team->seats[number]->fp_mode = team->seats[0]->fp_mode & ~CPU_FP_FLAGS;
        /* Releases the call's set-up to whichever thread takes the share. */
        atomic_store_explicit(&team->seats[number]->fiber.turn, phase, memory_order_release);
    }
    atomic_store_explicit(&carry->open_serial, serial, memory_order_release);
    for (int carrier = 1; carrier < carriers; carrier++) {
        int first = block_start(size, carriers, carrier);
        helper_assign(&team->seats[first]->fiber.carrier, serial, first,
                      block_start(size, carriers, carrier + 1));
    }
    enter_share(team, &team->seats[0]->fiber.share);
    if (carry->sampled)
        sampling_start(team->seats[0]);
}

void carry_end(struct team *team)
{
    self.share = NULL;
    master_barrier(team, true);
    if (inherits_fp_mode(team)) {
        uint64_t mode = cpu_fp_mode();
        cpu_change_fp_mode(mode, (team->seats[0]->fp_mode & ~CPU_FP_FLAGS) | (mode & CPU_FP_FLAGS));
    }
}

void carry_rescue(struct team *team)
{
    struct carry *carry = &team->carry;
    unsigned serial = atomic_load_explicit(&carry->open_serial, memory_order_acquire);
    carry->rescue_incomplete = carry->serial != serial; /* the call may be only about to begin */
    for (int number = 1; number < carry->size && carry->serial == serial; number++) {
        struct seat *seat = team->seats[number];
        turns_pin(team, seat->fiber.carrier.tid, false);
        turns_pin(team, seat->fiber.rescuer.tid, false);
        helper_assign(&seat->fiber.rescuer, serial, number, number + 1);
    }
}

void carry_dismiss(struct team *team)
{
    pthread_mutex_lock(&team->pins.lock);
    for (int number = 1; number < team->seat_count; number++) {
        helper_stop(&team->seats[number]->fiber.carrier);
        helper_stop(&team->seats[number]->fiber.rescuer);
    }
    pthread_mutex_unlock(&team->pins.lock);
}
