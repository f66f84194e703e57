/* Calls libomp's entry points directly, as Intel's compilers do or, with -DFLANG, as Flang does. After the
 * quick calls, its shares start inner regions and ask for their thread ids. */
#include <stdint.h>

#include "tests/cases/thread/kernel.h"

#define SIZE 24
#define STATIC_SCHEDULE 34

struct location {
    int32_t reserved, flags, more_reserved[2];
    const char *source;
};

void __kmpc_begin(struct location *location, int32_t flags);
void __kmpc_end(struct location *location);
int32_t __kmpc_global_thread_num(struct location *location);
int32_t __kmpc_ok_to_fork(struct location *location);
void __kmpc_push_num_threads(struct location *location, int32_t thread, int32_t team);
void __kmpc_fork_call(struct location *location, int32_t count, void *code, ...);
void __kmpc_fork_call_if(struct location *location, int32_t count, void *code, int32_t active, void *data);
void __kmpc_serialized_parallel(struct location *location, int32_t thread);
void __kmpc_end_serialized_parallel(struct location *location, int32_t thread);
void __kmpc_barrier(struct location *location, int32_t thread);
void __kmpc_for_static_init_4(struct location *location, int32_t thread, int32_t schedule, int32_t *last,
                              int32_t *low, int32_t *high, int32_t *stride, int32_t step, int32_t chunk);
void __kmpc_for_static_fini(struct location *location, int32_t thread);

struct job {
    int team, level, seen[MAX_TEAM], hits[SIZE];
    bool full;
};

static struct location here = {.flags = 2, .source = ";other_compilers.c;start;1;1;;"};
static int bare_shares;

/* A team of 0 stands for no num_threads clause, and 'active' for the if clause. */
static void start(void *code, struct job *job, int team, bool active)
{
    int32_t thread = __kmpc_global_thread_num(&here);
#ifdef FLANG
    if (team)
        __kmpc_push_num_threads(&here, thread, team);
    __kmpc_fork_call_if(&here, job != NULL, code, active, job);
#else
    if (active && __kmpc_ok_to_fork(&here)) {
        if (team)
            __kmpc_push_num_threads(&here, thread, team);
        __kmpc_fork_call(&here, job != NULL, code, job);
    } else {
        int32_t number = 0;
        __kmpc_serialized_parallel(&here, thread);
        ((void (*)(int32_t *, int32_t *, struct job *))code)(&thread, &number, job);
        __kmpc_end_serialized_parallel(&here, thread);
    }
#endif
}

static void run_job(int team, bool active, bool full);

static void share(int32_t *thread, int32_t *number, struct job *job)
{
    int32_t last = 0, low = 0, high = SIZE - 1, stride = 1;
    CHECK(*number == omp_get_thread_num() && omp_get_num_threads() == job->team);
    CHECK(omp_get_level() == job->level);
    __kmpc_for_static_init_4(&here, *thread, STATIC_SCHEDULE, &last, &low, &high, &stride, 1, 1);
    for (int i = low; i <= high; i++)
        count(&job->hits[i]);
    __kmpc_for_static_fini(&here, *thread);
    if (job->full) {
        run_job(2, *number % 2, false);
        CHECK(gettid() == own_id() && *number == omp_get_thread_num());
    }
    __kmpc_barrier(&here, *thread);
    CHECK(job->hits[0] == 1 && job->hits[SIZE - 1] == 1);
    count(&job->seen[*number]);
}

static void run_job(int team, bool active, bool full)
{
    struct job job = {.team = team ? team : omp_get_max_threads(), .level = omp_get_level() + 1};
    job.full = full;
    if (!active || omp_in_parallel())
        job.team = 1;
    start(share, &job, team, active);
    CHECK(check_and_clear(job.seen, job.team, 1) && check_and_clear(job.hits, SIZE, 1));
}

static void bare_share(int32_t *thread, int32_t *number)
{
    (void)thread, (void)number;
    count(&bare_shares);
}

static void call(bool full)
{
    int team = omp_get_max_threads();
    if (full)
        run_job(team + 1, false, true); /* this size must not pass to the next region */
    run_job(0, true, full);
    if (full)
        run_job(team + 1, true, true);
    start(bare_share, NULL, team, true);
    CHECK(check_and_clear(&bare_shares, 1, team));
}

int main(void)
{
    __kmpc_begin(&here, 0);
    run_case(call);
    __kmpc_end(&here);
}
