#include "report/output/savings_summary.h"

#include <math.h>

#include "libregul/base/util.h"
#include "report/run/reasons.h"
#include "report/run/text.h"

/* Fractions of the run's time. Smaller differences are within the trials' noise. */
#define LEAST_DIFFERENCE 0.01
#define LEAST_ADVISED_SAVING 0.05
#define MINOR_REGIONS 0.1

static const char *const unknown_causes[REGUL_UNKNOWN_COUNT] = {
    [REGUL_UNKNOWN_FORCED] = "--cores allows no trial on all cores",
    [REGUL_UNKNOWN_CONTENTION] = "other programs competed for the cores",
    [REGUL_UNKNOWN_LIMIT] = "a quota, Slurm or the daemon limited the cores",
    [REGUL_UNKNOWN_UNTRIED] = "no trial compared those calls with unfolded ones",
    [REGUL_UNKNOWN_RANKS] = "the ranks divided the node's cores",
};

static struct text duration_text(double time_ns)
{
    return text_time(fabs(time_ns) / REGUL_SECOND);
}

/* The reason that holds for the most time. */
static const struct regul_reason_text *main_reason(const struct regul_totals *totals)
{
    struct {
        const struct regul_reason_text *reason;
        int64_t time_ns;
    } sums[2 * REGUL_WHY_COUNT] = {0}, *most = sums;
    for (size_t i = 0; i < totals->region_count; i++) {
        const struct regul_reason_text *reason = regul_reason_of(totals->regions[i]);
        __auto_type sum = sums;
        while (sum->reason && sum->reason != reason)
            sum++;
        sum->reason = reason;
        sum->time_ns += totals->regions[i]->time_ns;
        most = sum->time_ns > most->time_ns ? sum : most;
    }
    return most->reason;
}

static struct text describe_saving(const struct regul_totals *totals, int64_t elapsed_ns)
{
    double saved_ns = totals->estimate.saved_ns;
    struct text part =
        totals->several_threads
            ? text_format(", summed over %s,", totals->processes > 1 ? "processes" : "threads")
            : text_format(
                  " (%s)",
                  text_percent(fabs(saved_ns), (double)MAX(elapsed_ns, totals->time_ns) + saved_ns).text);
    return text_format("an estimated %s%s against running without regul%s", duration_text(saved_ns).text,
                       part.text, totals->estimate.predicted ? ", as predicted from a counter" : "");
}

static struct text describe_unknown(const struct regul_totals *totals, int64_t unknown_ns)
{
    const int64_t *times = totals->estimate.unknown_ns;
    int most = 0;
    for (int cause = 1; cause < REGUL_UNKNOWN_COUNT; cause++)
        most = times[cause] > times[most] ? cause : most;
    return text_format("%s of the regions' time has no comparison, %sbecause %s",
                       duration_text((double)unknown_ns).text,
                       times[most] < unknown_ns / 10 * 9 ? "mainly " : "", unknown_causes[most]);
}

static void describe_outcome(struct savings_summary *line, const struct regul_totals *totals,
                             int64_t elapsed_ns)
{
    double least_ns = LEAST_DIFFERENCE * (double)MAX(elapsed_ns, totals->time_ns);
    const struct regul_reason_text *reason = main_reason(totals);
    bool gaps = (double)line->unknown_ns > least_ns, gained = line->saved_ns > least_ns;
    struct text unknown = describe_unknown(totals, line->unknown_ns),
                saving = describe_saving(totals, elapsed_ns);
    line->known = !gaps || gained || line->unknown_ns < totals->time_ns / 2;

    char *text = line->text;
    size_t size = sizeof line->text;
    int length;
    if (!line->known)
        length = snprintf(text, size, "the time saved is unknown: %s.", unknown.text);
    else if (gained)
        length = snprintf(text, size, "saved %s.", saving.text);
    else if (line->saved_ns < -least_ns)
        length = snprintf(text, size, "nothing was gained: %s. Trials and folding cost %s.", reason->clause,
                          saving.text);
    else if ((double)totals->time_ns < MINOR_REGIONS * (double)elapsed_ns)
        length = snprintf(text, size, "nothing was gained: the regions took only %s of the run.",
                          text_percent((double)totals->time_ns, (double)elapsed_ns).text);
    else
        length = snprintf(text, size, "nothing was gained: %s.", reason->clause);
    if (line->known && gaps && (size_t)length < size)
        snprintf(text + length, size - length, " But %s.", unknown.text);
}

static void advise_fixed_threads(struct savings_summary *line, const struct regul_totals *totals,
                                 int64_t elapsed_ns)
{
    double run_ns = (double)MAX(elapsed_ns, totals->time_ns);
    line->best_threads = regul_estimate_best_threads(&totals->estimate, LEAST_ADVISED_SAVING * run_ns);
    if (!line->best_threads)
        return;
    line->best_saved_ns = totals->estimate.threads[line->best_threads].saved_ns;
    snprintf(
        line->advice, sizeof line->advice,
        "best fixed setting: OMP_NUM_THREADS=%d would save an estimated %.20s%s without regul. It may change "
        "results that depend on the number of threads.",
        line->best_threads, duration_text(line->best_saved_ns).text,
        totals->several_threads ? " in sum" : "");
}

struct savings_summary savings_summary_make(const struct regul_totals *totals, int64_t elapsed_ns)
{
    struct savings_summary line = {.saved_ns = totals->estimate.saved_ns};
    for (int cause = 0; cause < REGUL_UNKNOWN_COUNT; cause++)
        line.unknown_ns += totals->estimate.unknown_ns[cause];
    describe_outcome(&line, totals, elapsed_ns);
    advise_fixed_threads(&line, totals, elapsed_ns);
    return line;
}

struct text savings_summary_fit_advice(const struct regul_totals *totals)
{
    if (totals->unfitted_team <= totals->usable_cores)
        return (struct text){""};
    return text_format(
        "the default team has %d threads, but a quota or Slurm allows %s. --fit would make it that "
        "small, and save the work of splitting. It may change results that depend on the number of threads.",
        totals->unfitted_team, text_count(totals->usable_cores, "core", "cores").text);
}

json_t *savings_summary_json(const struct regul_totals *totals, int64_t elapsed_ns)
{
    if (!totals->region_count)
        return json_null();
    struct savings_summary line = savings_summary_make(totals, elapsed_ns);
    json_t *best = line.best_threads ? json_pack("{si so?}", "threads", line.best_threads, "saved_seconds",
                                                 json_of_ns(line.best_saved_ns))
                                     : NULL;
    // clang-format off
    return json_pack("{so? so ss sb ss so?}", "saved_seconds", line.known ? json_of_ns(line.saved_ns) : NULL,
                     "unknown_seconds", json_of_ns((double)line.unknown_ns),
                     "basis", totals->estimate.predicted ? "predicted" : "measured",
                     "summed", totals->several_threads, "text", line.text, "best_fixed", best);
    // clang-format on
}
