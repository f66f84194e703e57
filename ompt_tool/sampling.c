#include "ompt_tool/sampling.h"

#include "libregul/sensor.h"
#include "libregul/util.h"
#include "ompt_tool/process.h"

void sampling_start(struct seat *seat)
{
    struct caller_state caller = caller_save();
    seat->sampled = true;
    regul_sensor_start();
    caller_restore(caller);
    seat->began_ns = regul_now_ns();
}

void sampling_stop(struct seat *seat)
{
    seat->busy_ns += regul_now_ns() - seat->began_ns;
    struct caller_state caller = caller_save();
    int64_t events = regul_sensor_stop();
    caller_restore(caller);
    seat->events += MAX(events, 0);
    seat->uncounted |= events < 0;
    seat->sampled = false;
}

void sampling_conclude(struct team *team, int64_t call_ns)
{
    struct region *region = team->call.region;
    struct regul_judge *judge = &region->judge;
    bool carried = team->call.way == REGUL_WAY_CARRY, whole = true;
    struct regul_model_sample sample = {.wall_ns = call_ns,
                                        .team = carried ? team->carry.size : team->call.size,
                                        .cores = team->call.cores,
                                        .full_cores = region->full_cores};
    for (int number = 0; number < team->seat_count; number++) {
        struct seat *seat = team->seats[number];
        sample.events += seat->events;
        sample.busy_ns += seat->busy_ns;
        sample.longest_ns = MAX(sample.longest_ns, seat->busy_ns);
        whole &= !seat->uncounted;
        seat->events = seat->busy_ns = seat->uncounted = 0;
    }
    region->sample_due = false;
    if (!whole || !regul_model_observe(process.model, &region->view, &sample))
        return;

    bool carries = !process.carry_barred && !region->unsurveyed && process.settings.fold != REGUL_FOLD_TURNS;
    float speedups[REGUL_MAX_RUNGS];
    double error = 0;
    for (int rung = 0; rung < judge->ladder.rungs; rung++) {
        struct regul_prediction prediction =
            regul_model_predict(process.model, &region->view, judge->ladder.cores[rung],
                                carries ? REGUL_WAY_CARRY : REGUL_WAY_TURNS);
        speedups[rung] = (float)prediction.speedup;
        error = MAX(error, prediction.error);
    }
    regul_judge_predicted(judge, speedups, error);
}
