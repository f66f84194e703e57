#include "ompt_tool/share.h"

#include "libregul/util.h"
#include "ompt_tool/cpu.h"
#include "ompt_tool/team.h"

#define MONOTONIC_MODIFIER 0x80000000U

void share_push(struct share *share)
{
    struct share *outer = self.share;
    *share =
        (struct share){.size = 1, .level = 1, .dynamic = -1, .outer = outer, .tickets = &share->own_tickets};
    if (outer) {
        share->level = outer->level + 1;
        share->max_threads = outer->max_threads;
        share->dynamic = outer->dynamic;
        share->levels_beyond = outer->levels_beyond;
        share->team = outer->team;
    }
    self.share = share;
}

struct share *share_pop(void)
{
    struct share *share = self.share;
    self.share = share->outer;
    return share;
}

void share_barrier(struct share *share)
{
    if (share->size > 1)
        carry_barrier(share->team, share->number);
}

/* The runtime's record of an idle worker points to a task that has ended. The master's is whole. */
static void *become_master(const struct share *share)
{
    void *own = cpu_thread_pointer();
    if (share->team)
        cpu_set_thread_pointer(share->team->seats[0]->thread_pointer);
    return own;
}

int share_ask_master(const struct share *share, int (*query)(void))
{
    void *own = become_master(share);
    int answer = query();
    cpu_set_thread_pointer(own);
    return answer;
}

static void read_schedule(const struct share *share, struct loop *loop)
{
    unsigned kind = LOOP_STATIC;
    int chunk = 0;
    if (share->team) {
        void *own = become_master(share);
        ((void (*)(unsigned *, int *))share->team->runtime->entries[ENTRY_omp_get_schedule])(&kind, &chunk);
        cpu_set_thread_pointer(own);
    }
    kind &= ~MONOTONIC_MODIFIER;
    bool known =
        kind >= LOOP_STATIC && kind <= LOOP_GUIDED; /* "auto" is static in libgomp, and free otherwise */
    loop->kind = known ? kind : LOOP_STATIC;
    loop->chunk = known ? MAX(chunk, 0) : 0;
}

void share_begin_loop(struct share *share, struct loop loop)
{
    if (loop.kind == LOOP_RUNTIME)
        read_schedule(share, &loop);
    share->rounds = 0;
    if (loop.kind != LOOP_STATIC) {
        loop.chunk = MAX(loop.chunk, 1);
        share->first_ticket = share->next_first_ticket;
        share->next_first_ticket += loop.count;
    }
    share->loop = loop;
}

/* Programs rely on which thread gets which part, so this divides as both runtimes do. */
void share_even_part(const struct share *share, uint64_t count, uint64_t *first, uint64_t *last)
{
    uint64_t number = share->number, even = count / share->size, extra = count % share->size;
    *first = number * even + MIN(number, extra);
    *last = *first + even + (number < extra);
}

static bool next_static_chunk(struct share *share, uint64_t *first, uint64_t *last)
{
    uint64_t count = share->loop.count, chunk = share->loop.chunk, round = share->rounds++;
    uint64_t number = share->number, size = share->size;
    if (chunk == 0) {
        share_even_part(share, count, first, last);
        return round == 0 && *first < *last;
    }
    if (__builtin_mul_overflow(round * size + number, chunk, first) || *first >= count)
        return false;
    *last = *first + MIN(chunk, count - *first);
    return true;
}

bool share_next_chunk(struct share *share, uint64_t *first, uint64_t *last)
{
    const struct loop *loop = &share->loop;
    if (loop->kind == LOOP_STATIC)
        return next_static_chunk(share, first, last);
    uint64_t ticket = atomic_load_explicit(share->tickets, memory_order_relaxed), length;
    do {
        *first = ticket - share->first_ticket;
        if (*first >= loop->count)
            return false;
        uint64_t left = loop->count - *first;
        length = loop->kind == LOOP_GUIDED ? MAX(loop->chunk, (left - 1) / share->size + 1) : loop->chunk;
        length = MIN(length, left);
    } while (!atomic_compare_exchange_weak_explicit(share->tickets, &ticket, ticket + length,
                                                    memory_order_relaxed, memory_order_relaxed));
    *last = *first + length;
    return true;
}

bool share_take_single(struct share *share)
{
    uint64_t ticket = share->next_first_ticket++;
    return atomic_compare_exchange_strong_explicit(share->tickets, &ticket, ticket + 1, memory_order_relaxed,
                                                   memory_order_relaxed);
}

struct share *share_sibling(struct share *share, int number)
{
    return share->size > 1 ? &share->team->seats[number]->fiber.share : share;
}

void *share_broadcast(struct share *share, bool offers, void *pointer)
{
    struct share *first = share_sibling(share, 0);
    if (offers)
        first->offer = pointer;
    share_barrier(share);
    return first->offer;
}
