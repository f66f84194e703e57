/* "binding STEP..." runs a region many times for each step, and prints what its threads learn of their places
 * and CPUs. A step names the region's proc_bind clause, or a way in which the program pins its own threads.
 *
 * TEAM_CPUS lists, for each step, the CPUs that no thread may leave, as in "0,1 1". With ONE_CORE set, most
 * calls must run on a single CPU. */
#include <stdarg.h>

#include "tests/cases/thread/placement.h"

#define LINE_BYTES 8192
#define CALLS_BETWEEN_SAMPLES 64

typedef void work(int me);

static char lines[MAX_TEAM][LINE_BYTES];
static int usable[CPU_SETSIZE], usable_count, ran_on[MAX_TEAM], quick_total, quick_together;
static pthread_t threads[MAX_TEAM];
static pid_t ids[MAX_TEAM];
static cpu_set_t team_cpus;

__attribute__((format(printf, 2, 3))) static void append(int me, const char *format, ...)
{
    size_t used = strlen(lines[me]);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lines[me] + used, LINE_BYTES - used, format, arguments);
    va_end(arguments);
}

static void append_mask(int me, const char *label, const cpu_set_t *mask)
{
    append(me, " %s=", label);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, mask))
            append(me, "%d,", cpu);
}

static void note_cpu(int me)
{
    ran_on[me] = real_cpu();
    threads[me] = pthread_self();
    ids[me] = own_id();
}

static void ask_places(int me)
{
    int place = omp_get_place_num(), numbers[CPU_SETSIZE];
    append(me, " place=%d of %d bind=%d partition=", place, omp_get_num_places(), omp_get_proc_bind());
    omp_get_partition_place_nums(numbers);
    for (int i = 0; i < omp_get_partition_num_places(); i++)
        append(me, "%d,", numbers[i]);
    append(me, " procs=%d place_procs=", omp_get_num_procs());
    omp_get_place_proc_ids(place, numbers);
    for (int i = 0; i < omp_get_place_num_procs(place); i++)
        append(me, "%d,", numbers[i]);
}

static void *ask_inherited(void *me)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    append_mask(*(int *)me, "inherited", &mask);
    return NULL;
}

static void ask_masks(int me)
{
    cpu_set_t mask, other;
    pthread_t child;
    int cpu = sched_getcpu();
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    append_mask(me, "mask", &mask);
    append(me, " getcpu=%s", CPU_ISSET(cpu, &mask) ? "inside" : "outside");
    CHECK(pthread_getaffinity_np(pthread_self(), sizeof other, &other) == 0);
    append_mask(me, "pthread", &other);
    CPU_ZERO(&other);
    CHECK(syscall(SYS_sched_getaffinity, 0, sizeof other, &other) > 0);
    append_mask(me, "syscall", &other);
    CHECK(pthread_create(&child, NULL, ask_inherited, &me) == 0 && pthread_join(child, NULL) == 0);
}

/* The first thread asks about each of the others between two calls. */
static void ask_from_outside(int number)
{
    cpu_set_t mask;
    CHECK(pthread_getaffinity_np(threads[number], sizeof mask, &mask) == 0);
    append_mask(number, "by_pthread", &mask);
    CHECK(sched_getaffinity(ids[number], sizeof mask, &mask) == 0);
    append_mask(number, "by_id", &mask);
    pthread_attr_t attributes;
    CHECK(pthread_getattr_np(threads[number], &attributes) == 0);
    CHECK(pthread_attr_getaffinity_np(&attributes, sizeof mask, &mask) == 0);
    pthread_attr_destroy(&attributes);
    append_mask(number, "by_attributes", &mask);
}

#define REGION(name, directive)                                                                              \
    static void name(work *share)                                                                            \
    {                                                                                                        \
        _Pragma(directive) share(omp_get_thread_num());                                                      \
    }

REGION(plain_region, "omp parallel")
REGION(close_region, "omp parallel proc_bind(close)")
REGION(spread_region, "omp parallel proc_bind(spread)")
REGION(master_region, "omp parallel proc_bind(master)")

/* Counts from the last CPU, since the first is the likeliest for regul to choose by mistake. */
static cpu_set_t only(int index)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(usable[usable_count - 1 - index % usable_count], &mask);
    return mask;
}

static void pin_apart(int me)
{
    cpu_set_t mask = only(me);
    CHECK(sched_setaffinity(0, sizeof mask, &mask) == 0);
}

static void pin_to_last(int me)
{
    cpu_set_t mask = only(0);
    (void)me;
    CHECK(pthread_setaffinity_np(pthread_self(), sizeof mask, &mask) == 0);
}

static void pin_to_first(int me)
{
    cpu_set_t mask = only(usable_count - 1);
    (void)me;
    CHECK(syscall(SYS_sched_setaffinity, 0, sizeof mask, &mask) == 0);
}

static void pin_inline(int me)
{
    cpu_set_t mask = only(me + 1);
    CHECK(inline_syscall(SYS_sched_setaffinity, 0, sizeof mask, (long)&mask, 0) == 0);
}

static void pin_from_outside(int me)
{
    note_cpu(me);
#pragma omp barrier
    for (int number = 0; number < omp_get_num_threads() && me == 0; number++) {
        cpu_set_t mask = only(number);
        CHECK(pthread_setaffinity_np(threads[number], sizeof mask, &mask) == 0);
    }
}

static const struct step {
    const char *name;
    void (*region)(work *);
    work *pin;
} steps[] = {
    {"plain", plain_region, NULL},
    {"close", close_region, NULL},
    {"spread", spread_region, NULL},
    {"master", master_region, NULL},
    {"pin_apart", plain_region, pin_apart},
    {"pin_to_last", plain_region, pin_to_last},
    {"pin_to_first", plain_region, pin_to_first},
    {"pin_inline", plain_region, pin_inline},
    {"pin_from_outside", plain_region, pin_from_outside},
    {0},
};

static void check_kernel_mask(pid_t id)
{
    cpu_set_t mask = kernel_mask(id), both;
    CPU_AND(&both, &mask, &team_cpus);
    CHECK(CPU_EQUAL(&both, &mask));
}

static void run_quick_calls(const struct step *step, bool confined)
{
    int team = omp_get_max_threads();
    for (int call = 0; call <= quick_calls(); call++) {
        step->region(note_cpu);
        quick_total++;
        quick_together += all_equal(ran_on, team);
        for (int number = 0; number < team && confined; number++) {
            CHECK(CPU_ISSET(ran_on[number], &team_cpus));
            if (call % CALLS_BETWEEN_SAMPLES == CALLS_BETWEEN_SAMPLES - 1)
                check_kernel_mask(ids[number]);
        }
    }
}

static void run_step(const struct step *step, bool confined)
{
    if (step->pin) {
        run_quick_calls(step, false);
        step->region(step->pin);
    }
    run_quick_calls(step, confined);
    step->region(ask_places);
    run_quick_calls(step, confined);
    step->region(ask_masks);
    run_quick_calls(step, confined);
    for (int number = 0; number < omp_get_max_threads(); number++) {
        ask_from_outside(number);
        printf("%s %d:%s\n", step->name, number, lines[number]);
        lines[number][0] = 0;
    }
    ask_places(0);
    printf("outside:%s\n", lines[0]);
    lines[0][0] = 0;
}

int main(int argc, char **argv)
{
    char *limits = getenv("TEAM_CPUS");
    cpu_set_t mask;
    CHECK(sched_getaffinity(getppid(), sizeof mask, &mask) == 0); /* libgomp has bound this thread already */
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask))
            usable[usable_count++] = cpu;
    for (int i = 1; i < argc; i++) {
        const struct step *step = steps;
        while (step->name && strcmp(step->name, argv[i]) != 0)
            step++;
        CHECK(step->name);
        if (limits)
            limits = read_cpus(limits, &team_cpus);
        run_step(step, limits != NULL);
    }
    CHECK(!getenv("ONE_CORE") || quick_together > quick_total / 2);
}
