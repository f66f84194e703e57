/* A region that has been carried so far begins to use constructs and waits that carry leaves to the
 * runtime. */
#include <semaphore.h>
#include <stdatomic.h>

#include "tests/cases/thread/kernel.h"
#include "tests/cases/thread/modes.h"

#define SIZE 24

static int hits[SIZE];
static omp_nest_lock_t nest_lock;
static sem_t semaphores[MAX_TEAM];
static atomic_int turn;

static void check_hits(void)
{
    CHECK(check_and_clear(hits, SIZE, 1));
}

static void hit_own_part(int me)
{
    for (int i = me; i < SIZE; i += omp_get_num_threads())
        count(&hits[i]);
}

/* Nothing waits for these before the region ends. */
static void loose_tasks(int me)
{
    for (int i = me; i < SIZE; i += omp_get_num_threads()) {
#pragma omp task
        count(&hits[i]);
    }
}

static void tasks_of_last_thread(int me)
{
    for (int i = 0; i < SIZE && neighbour(me) == 0; i++) {
#pragma omp task
        count(&hits[i]);
    }
    barrier();
    for (int i = 0; i < SIZE; i++)
        CHECK(hits[i] == 1);
}

static void tasks_in_single(int me)
{
    (void)me;
#pragma omp single
    for (int i = 0; i < SIZE; i++) {
#pragma omp task
        {
            CHECK(gettid() == own_id() && omp_get_thread_num() < omp_get_num_threads());
            count(&hits[i]);
        }
    }
    CHECK(hits[0] == 1 && hits[SIZE - 1] == 1);
}

static int fibonacci(int n)
{
    int first = 0, second = 0;
    if (n < 2)
        return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void task_wait(int me)
{
    (void)me;
    CHECK(fibonacci(7) == 13);
}

static void task_loop(int me)
{
    (void)me;
#pragma omp single
#pragma omp taskloop grainsize(2)
    for (int i = 0; i < SIZE; i++)
        count(&hits[i]);
}

static void dependent_tasks(int me)
{
    int value = me;
#pragma omp taskgroup
    for (int i = 0; i < 4; i++) {
#pragma omp task shared(value) depend(inout : value)
        value = value * 4 + i;
    }
    CHECK(value == me * 256 + 27);
}

/* The loop has handed out half of its iterations by then, and must not hand them out again. */
static void in_dynamic_loop(void (*late)(int))
{
    static int sum;
#pragma omp single
    sum = 0;
#pragma omp for schedule(dynamic, 2) reduction(+ : sum)
    for (int i = 0; i < SIZE; i++) {
        if (i > SIZE / 2)
            late(omp_get_thread_num());
        count(&hits[i]);
        sum += i;
    }
    CHECK(sum == SIZE * (SIZE - 1) / 2);
}

static void tasks_in_loop(int me)
{
    (void)me;
    in_dynamic_loop(task_wait);
}

static void make_nest_lock(void)
{
    omp_init_nest_lock(&nest_lock);
}

static void lock_twice(int me)
{
    static volatile int holder;
    omp_set_nest_lock(&nest_lock);
    holder = me;
    CHECK(omp_test_nest_lock(&nest_lock) == 2);
    omp_unset_nest_lock(&nest_lock);
    CHECK(holder == me);
    omp_unset_nest_lock(&nest_lock);
}

static void nest_lock_in_loop(int me)
{
    (void)me;
    in_dynamic_loop(lock_twice);
}

static void nest_lock_across_barrier(int me)
{
    if (me == 1)
        omp_set_nest_lock(&nest_lock);
    barrier();
    CHECK(omp_test_nest_lock(&nest_lock) == (me == 1 ? 2 : 0));
    barrier();
    for (int i = 0; i < 2 && me == 1; i++)
        omp_unset_nest_lock(&nest_lock);
}

static void ordered(int me)
{
    (void)me;
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < SIZE; i++) {
#pragma omp ordered
        CHECK((i == 0 || hits[i - 1] == 1) && hits[i]++ == 0);
    }
}

/* Some threads may still be in the first loop when others begin the second. */
static void ordered_between_loops(int me)
{
    static int next;
    (void)me;
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < SIZE / 2; i++)
        count(&hits[i]);
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < SIZE; i++) {
#pragma omp ordered
        CHECK(next++ % SIZE == i);
    }
#pragma omp for schedule(guided)
    for (int i = SIZE / 2; i < SIZE; i++)
        count(&hits[i]);
}

static void doacross(int me)
{
    (void)me;
#pragma omp for ordered(1) schedule(static, 1)
    for (int i = 0; i < SIZE; i++) {
#pragma omp ordered depend(sink : i - 1)
        CHECK((i == 0 || hits[i - 1] == 1) && hits[i]++ == 0);
#pragma omp ordered depend(source)
    }
}

static void own_schedule(int me)
{
    omp_sched_t kind;
    int chunk;
    omp_set_schedule(omp_sched_guided, 2 + me);
    barrier();
    omp_get_schedule(&kind, &chunk);
    CHECK(kind == omp_sched_guided && chunk == 2 + me);
}

static void nest(int me, int inner_team)
{
    int outer_team = omp_get_num_threads(), seen[2] = {0};
#pragma omp parallel num_threads(2)
    {
        CHECK(omp_get_num_threads() == inner_team && omp_get_level() == 2);
        CHECK(omp_get_ancestor_thread_num(1) == me && omp_get_team_size(1) == outer_team);
        CHECK(gettid() == own_id());
        count(&seen[omp_get_thread_num()]);
#pragma omp barrier
        CHECK(seen[0] + seen[1] == inner_team);
    }
}

static void inactive_nesting(int me)
{
    nest(me, 1);
}

static void nesting_in_loop(int me)
{
    (void)me;
    in_dynamic_loop(inactive_nesting);
}

static void active_nesting(int me)
{
    omp_set_max_active_levels(2);
    barrier();
    nest(me, 2);
}

static void end_nesting(void)
{
    omp_set_max_active_levels(1);
}

/* The threads go from last to first, which is against the order in which one thread would run them. */
static void spin_in_reverse(int me)
{
    while (turn != omp_get_num_threads() - 1 - me)
        continue;
    hit_own_part(me);
    turn = me == 0 ? 0 : turn + 1;
}

static void make_semaphores(void)
{
    for (int i = 0; i < MAX_TEAM; i++)
        CHECK(sem_init(&semaphores[i], 0, 0) == 0);
}

static void sleep_in_reverse(int me)
{
    while (neighbour(me) != 0 && sem_wait(&semaphores[me]) != 0)
        continue;
    hit_own_part(me);
    if (me > 0)
        sem_post(&semaphores[me - 1]);
}

static const struct mode modes[] = {
    {.name = "loose_tasks", .share = loose_tasks, .after = check_hits},
    {.name = "tasks_of_last_thread", .share = tasks_of_last_thread, .after = check_hits},
    {.name = "tasks_in_single", .share = tasks_in_single, .after = check_hits},
    {.name = "tasks_in_loop", .share = tasks_in_loop, .after = check_hits},
    {.name = "taskwait", .share = task_wait},
    {.name = "taskloop", .share = task_loop, .after = check_hits},
    {.name = "dependent_tasks", .share = dependent_tasks},
    {.name = "nest_lock_in_loop",
     .share = nest_lock_in_loop,
     .at_start = make_nest_lock,
     .after = check_hits},
    {.name = "nest_lock_across_barrier", .share = nest_lock_across_barrier, .at_start = make_nest_lock},
    {.name = "ordered", .share = ordered, .after = check_hits},
    {.name = "ordered_between_loops", .share = ordered_between_loops, .after = check_hits},
    {.name = "doacross", .share = doacross, .after = check_hits},
    {.name = "own_schedule", .share = own_schedule},
    {.name = "inactive_nesting", .share = inactive_nesting},
    {.name = "nesting_in_loop", .share = nesting_in_loop, .after = check_hits},
    {.name = "active_nesting", .share = active_nesting, .after = end_nesting},
    {.name = "smaller_team_tasks", .share = loose_tasks, .later = task_wait, .after = check_hits, .fewer = 1},
    {.name = "smaller_team_ordered", .share = ordered, .after = check_hits, .fewer = 1},
    {.name = "spinning", .share = spin_in_reverse, .after = check_hits},
    {.name = "sleeping", .share = sleep_in_reverse, .at_start = make_semaphores, .after = check_hits},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
