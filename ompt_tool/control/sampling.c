#include "ompt_tool/control/sampling.h"

#include <string.h>

#include "libregul/base/util.h"
#include "libregul/counters/sensor.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/loader/loader.h"

/* Reading the CPU clock is a system call, which would outweigh a shorter share. */
#define SHORT_CALL_NS (50 * REGUL_US)
/* So that a region with many barriers stays cheap, its first few stand for all. */
#define MOST_TIMED_WAITS 200

/* Of the share that this thread is running. */
static _Thread_local struct waits_seen {
    int count;
    int64_t began_ns, waited_ns, within_ns;
} waits;

/* CPU time leaves out the turns of other shares and programs, during which no event is counted either. */
static int64_t share_clock_ns(const struct thread_slot *slot)
{
    int64_t expected_ns = slot->team->call.region->tuner.expected_ns;
    return regul_clock_ns(expected_ns > 0 && expected_ns < SHORT_CALL_NS ? CLOCK_MONOTONIC
                                                                         : CLOCK_THREAD_CPUTIME_ID);
}

void sampling_start(struct thread_slot *slot)
{
    struct caller_state caller = caller_save();
    slot->sampled = true;
    regul_sensor_start();
    caller_restore(caller);
    waits = (struct waits_seen){0};
    slot->began_ns = share_clock_ns(slot);
}

bool sampling_pause(void)
{
    if (waits.began_ns || ++waits.count > MOST_TIMED_WAITS)
        return false;
    waits.began_ns = share_clock_ns(self.slot);
    return true;
}

void sampling_resume(void)
{
    int64_t now_ns = share_clock_ns(self.slot);
    waits.waited_ns += now_ns - waits.began_ns;
    waits.began_ns = 0;
    waits.within_ns = now_ns - self.slot->began_ns;
}

void sampling_stop(struct thread_slot *slot)
{
    int64_t elapsed_ns = share_clock_ns(slot) - slot->began_ns, waited_ns = waits.waited_ns;
    if (waits.count > MOST_TIMED_WAITS)
        waited_ns = (int64_t)((__int128)elapsed_ns * waited_ns / MAX(waits.within_ns, 1));
    slot->busy_ns += elapsed_ns - waited_ns;
    struct caller_state caller = caller_save();
    int64_t events = regul_sensor_stop();
    caller_restore(caller);
    slot->events += MAX(events, 0);
    slot->uncounted |= events < 0;
    slot->sampled = false;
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

void sampling_conclude(struct team *team, int64_t call_ns)
{
    struct region *region = team->call.region;
    struct regul_tuner *tuner = &region->tuner;
    bool carried = team->call.way == REGUL_WAY_CARRY, whole = true;
    struct regul_model_sample sample = {.wall_ns = call_ns,
                                        .team = carried ? team->carry.size : team->call.size,
                                        .cores = team->call.cores,
                                        .full_cores = region->full_cores};
    for (int number = 0; number < team->slot_count; number++) {
        struct thread_slot *slot = team->slots[number];
        sample.events += slot->events;
        sample.busy_ns += slot->busy_ns;
        sample.longest_ns = MAX(sample.longest_ns, slot->busy_ns);
        whole &= !slot->uncounted;
        slot->events = slot->busy_ns = slot->uncounted = 0;
    }
    region->sample_due = false;
    if (!whole || program_has_tasks() || !regul_model_observe(process.model, &region->view, &sample))
        return;

    bool carries = !compatibility_check(team, region).no_carry && region->banned_calls == 0;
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
