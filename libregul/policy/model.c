#include "libregul/policy/model.h"

#include "libregul/base/util.h"

static double clamp(double value, double low, double high)
{
    return MAX(low, MIN(value, high));
}

double regul_model_line_at(const struct regul_model_line *line, double rate)
{
    return clamp(line->intercept + line->slope * rate, line->floor, line->ceiling);
}

/* Sets the weights that interpolate between the two measured core counts around a number of cores. */
static void weigh_counts(const struct regul_model *model, double cores, double weight[REGUL_MODEL_COUNTS])
{
    int above = 1;
    while (above < model->counts - 1 && model->cores[above] < cores)
        above++;
    int low = model->cores[above - 1], high = model->cores[above];
    weight[above] = clamp((cores - low) / (high - low), 0, 1);
    weight[above - 1] = 1 - weight[above];
}

/* The speedup of the view's work if it kept so many cores busy, with no cost of forking. */
static struct regul_prediction even_speedup(const struct regul_model *model,
                                            const struct regul_model_view *view, double cores)
{
    double read_weight[REGUL_MODEL_COUNTS] = {0}, weight[REGUL_MODEL_COUNTS] = {0};
    weigh_counts(model, view->read_cores, read_weight);
    weigh_counts(model, cores, weight);
    struct regul_prediction sum = {.speedup = weight[0]};
    for (int read = 0; read < model->counts; read++) {
        for (int count = 1; count < model->counts; count++) {
            const struct regul_model_line *line = &model->line[read][count];
            double part = read_weight[read] * weight[count];
            sum.speedup += part * regul_model_line_at(line, view->rate);
            sum.error += part * line->error;
        }
    }
    return sum;
}

bool regul_model_observe(const struct regul_model *model, struct regul_model_view *view,
                         const struct regul_model_sample *sample)
{
    if (!model->event[0] || sample->events < 0 || sample->wall_ns <= 0 || sample->busy_ns <= 0 ||
        sample->team < 1 || sample->cores < 1 || sample->full_cores > model->cores[model->counts - 1])
        return false;
    double longest_part = clamp((double)sample->longest_ns / sample->busy_ns, 1.0 / sample->team, 1);
    /* In a folded call the first share takes all dynamic work, so such a call cannot raise the fraction. */
    if (sample->cores < sample->full_cores)
        longest_part =
            MIN(longest_part, view->team == sample->team ? view->longest_part : 1.0 / sample->team);
    /* Shares that took turns on a core may have counted each other's time. */
    double busy_ns = MIN((double)sample->busy_ns, (double)sample->wall_ns * sample->cores);
    *view = (struct regul_model_view){
        .rate = sample->events / busy_ns,
        .read_cores = MAX(busy_ns / sample->wall_ns, 1),
        .busy_ns = busy_ns,
        .longest_part = longest_part,
        .team = sample->team,
        .full_cores = sample->full_cores,
    };
    return true;
}

/* The costs were measured with the largest team, and are assumed to be proportional to the team. */
static double call_cost_ns(const struct regul_model *model, const struct regul_model_view *view, int cores,
                           enum regul_way fold)
{
    double fork_ns = model->cost_ns[REGUL_WAY_PARALLEL], cost_ns = model->cost_ns[fold];
    if (cores >= view->full_cores)
        cost_ns = fork_ns;
    else if (cores > 1 && fold != REGUL_WAY_TURNS)
        cost_ns += fork_ns * cores / view->full_cores;
    return cost_ns * view->team / model->cores[model->counts - 1];
}

struct regul_prediction regul_model_predict(const struct regul_model *model,
                                            const struct regul_model_view *view, int cores,
                                            enum regul_way fold)
{
    double work_ns = view->busy_ns * even_speedup(model, view, view->read_cores).speedup / view->read_cores;
    int rounds = (view->team + cores - 1) / cores;
    double busy_cores = 1 / MAX(view->longest_part, (double)rounds / view->team);
    struct regul_prediction prediction = even_speedup(model, view, busy_cores);
    prediction.time_ns = work_ns / prediction.speedup + call_cost_ns(model, view, cores, fold);
    prediction.speedup = (work_ns + call_cost_ns(model, view, 1, fold)) / prediction.time_ns;
    return prediction;
}
