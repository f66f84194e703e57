#include "ompt_tool/control/prediction.h"

#include <string.h>

#include "libregul/base/util.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/process.h"

/* Reading the CPU clock is a system call, which would outweigh a shorter share. */
#define SHORT_CALL_NS (50 * REGUL_US)

/* CPU time leaves out the time in which other shares and programs run, and so does the counter. */
clockid_t prediction_clock(const struct region *region)
{
    int64_t expected_ns = region->tuner.expected_ns;
    return expected_ns > 0 && expected_ns < SHORT_CALL_NS ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
}

static int creates_tasks(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    static const char *const creators[] = {"GOMP_task", "GOMP_taskloop", "GOMP_taskloop_ull",
                                           "__kmpc_omp_task_alloc"};
    struct elf_object object;
    elf_open(&object, info);
    for (struct elf_cursor cursor = {0}; elf_next_reference(&object, &cursor);)
        for (size_t i = 0; i < REGUL_COUNT(creators) && cursor.reference.symbol->st_shndx == SHN_UNDEF; i++)
            if (strcmp(cursor.reference.name, creators[i]) == 0)
                return 1;
    return 0;
}

/* The runtime runs tasks within barriers, where their work cannot be told from waiting. */
static bool program_has_tasks(void)
{
    static atomic_uint checked_generation = ~0U;
    static atomic_bool found;
    unsigned generation = loader_generation;
    if (checked_generation != generation) {
        found = elf_each_object(creates_tasks, NULL);
        checked_generation = generation;
    }
    return found;
}

void prediction_update(const struct team *team, struct region *region, int64_t call_ns)
{
    struct regul_tuner *tuner = &region->tuner;
    bool carried = team->call.way == REGUL_WAY_CARRY, complete = true;
    struct regul_model_sample sample = {.wall_ns = call_ns,
                                        .team = carried ? team->carry.size : team->call.size,
                                        .cores = team->call.cores,
                                        .full_cores = region->full_cores};
    for (int number = 0; number < team->pool.slot_count; number++) {
        struct share_sample *share = &team->pool.slots[number]->sample;
        sample.events += share->events;
        sample.busy_ns += share->busy_ns;
        sample.longest_ns = MAX(sample.longest_ns, share->busy_ns);
        complete &= !share->failed;
        share->events = share->busy_ns = share->failed = 0;
    }
    region->sample_due = false;
    if (!complete || program_has_tasks() || !regul_model_observe(process.model, &region->view, &sample))
        return;

    bool carries = !compatibility_check(team, region).no_carry && region->carry_backoff == 0;
    float speedups[REGUL_MAX_LEVELS];
    double error = 0;
    for (int level = 0; level < tuner->candidates.levels; level++) {
        struct regul_prediction prediction =
            regul_model_predict(process.model, &region->view, tuner->candidates.cores[level],
                                carries ? REGUL_WAY_CARRY : REGUL_WAY_TURNS);
        speedups[level] = (float)prediction.speedup;
        error = MAX(error, prediction.error);
    }
    regul_tuner_predicted(tuner, speedups, error);
}
