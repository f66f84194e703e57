#include "libregul/policy/trial_summary.h"

#include "libregul/base/util.h"

struct regul_lesson regul_lesson_draw(const struct regul_behaviour *behaviour,
                                      const struct regul_ladder *ladder)
{
    int top = ladder->rungs - 1, best = 0;
    if (top == 0 || behaviour->crowded || !regul_behaviour_proven(behaviour, 0) ||
        !regul_behaviour_proven(behaviour, top))
        return (struct regul_lesson){0};
    for (int rung = 1; rung < top; rung++)
        if (regul_behaviour_proven(behaviour, rung) &&
            regul_behaviour_speed(behaviour, rung, NULL) > regul_behaviour_speed(behaviour, best, NULL))
            best = rung;
    double unfolded = regul_behaviour_speed(behaviour, top, NULL);
    return (struct regul_lesson){
        .unfolded_ns = (float)(behaviour->typical_ns / unfolded),
        .noise = behaviour->noise,
        .speeds = {(float)(regul_behaviour_speed(behaviour, 0, NULL) / unfolded),
                   (float)(regul_behaviour_speed(behaviour, best, NULL) / unfolded)},
        .best_rung = best,
        .trials = MAX(behaviour->windows[0].count, behaviour->windows[top].count),
    };
}

static bool within(float value, float least, float most)
{
    return value >= least && value <= most;
}

bool regul_lesson_fits(const struct regul_lesson *lesson, const struct regul_ladder *ladder)
{
    return within(lesson->unfolded_ns, 1, 1e15F) && within(lesson->noise, 0, 2) &&
           within(lesson->speeds[0], 1e-6F, 1e6F) && within(lesson->speeds[1], 1e-6F, 1e6F) &&
           lesson->best_rung >= 0 && lesson->best_rung < ladder->rungs - 1 && lesson->trials > 0 &&
           lesson->trials <= REGUL_WINDOW;
}

void regul_lesson_teach(const struct regul_lesson *lesson, struct regul_behaviour *behaviour,
                        const struct regul_ladder *ladder, const struct regul_situation *situation)
{
    regul_behaviour_reset(behaviour, ladder, ladder->rungs - 1, lesson->unfolded_ns, situation);
    behaviour->noise = lesson->noise;
    behaviour->noise_samples = REGUL_WINDOW;
    for (int trial = 0; trial < lesson->trials; trial++)
        regul_tally_add(&behaviour->tally, 1 / lesson->speeds[0]);
    const int rungs[] = {0, lesson->best_rung};
    for (int i = 0; i < 2; i++)
        while (behaviour->windows[rungs[i]].count < lesson->trials)
            regul_probe_record(&behaviour->windows[rungs[i]], lesson->unfolded_ns,
                               lesson->unfolded_ns / lesson->speeds[i], situation->now_ns);
}
