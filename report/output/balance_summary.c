#include "report/output/balance_summary.h"

#include "libregul/base/util.h"
#include "report/run/json_values.h"

/* Fractions of the run's time. */
#define LEAST_LENT 0.01
#define LEAST_ADVISED_SAVING 0.03

/* With all the node's cores at hand, a step takes the ranks' mean time in place of the longest, and the mean
 * wait is the difference. Only time in regions can be shortened. */
static double possible_saving_ns(const struct regul_totals *totals)
{
    const struct regul_rank_stats *sum = &totals->ranks;
    if (sum->ranks < 2 || sum->confined)
        return 0;
    return MIN((double)sum->waited_ns, (double)totals->time_ns) / sum->ranks;
}

struct text balance_summary_text(const struct regul_totals *totals, int64_t elapsed_ns)
{
    const struct regul_rank_stats *sum = &totals->ranks;
    if ((double)sum->lent_ns < LEAST_LENT * (double)elapsed_ns && !sum->borrowed_ns)
        return (struct text){""};
    struct text ranks = sum->ranks < sum->launch_ranks
                            ? text_format("%d of the %d ranks", sum->ranks, sum->launch_ranks)
                            : text_format("the %s", text_count(sum->ranks, "rank", "ranks").text);
    struct text use = sum->borrowed_ns ? text_format("Busy ranks borrowed %.2f, which saved up to %s",
                                                     (double)sum->borrowed_ns / REGUL_SECOND,
                                                     text_time((double)sum->saved_ns / REGUL_SECOND).text)
                                       : text_format("No rank borrowed them");
    return text_format("%s lent %.2f core-seconds while asleep in MPI. %s.", ranks.text,
                       (double)sum->lent_ns / REGUL_SECOND, use.text);
}

struct text balance_summary_advice(const struct regul_totals *totals, int64_t elapsed_ns)
{
    double saving_ns = possible_saving_ns(totals);
    if (saving_ns <= LEAST_ADVISED_SAVING * (double)elapsed_ns)
        return (struct text){""};
    return text_format(
        "balancing the ranks would have saved up to %s (%s), but %s.",
        text_time(saving_ns / REGUL_SECOND).text, text_percent(saving_ns, (double)elapsed_ns).text,
        totals->ranks.bound
            ? "each is bound to CPUs of its own. To allow it, start them with 'mpirun --bind-to none' "
              "or 'srun --cpu-bind=none', and leave OMP_NUM_THREADS unset"
            : "no team was free to use more than its rank's own cores. To allow it, leave "
              "OMP_NUM_THREADS and --cores unset");
}

json_t *balance_summary_json(const struct regul_totals *totals, int64_t elapsed_ns)
{
    const struct regul_rank_stats *sum = &totals->ranks;
    if (!sum->ranks)
        return json_null();
    // clang-format off
    return json_pack("{si sb so so so so so ss ss}", "ranks", sum->ranks, "bound", sum->bound,
                     "waited_seconds", json_of_ns((double)sum->waited_ns),
                     "lent_core_seconds", json_of_ns((double)sum->lent_ns),
                     "borrowed_core_seconds", json_of_ns((double)sum->borrowed_ns),
                     "saved_seconds", json_of_ns((double)sum->saved_ns),
                     "possible_saving_seconds", json_of_ns(possible_saving_ns(totals)),
                     "text", balance_summary_text(totals, elapsed_ns).text,
                     "advice", balance_summary_advice(totals, elapsed_ns).text);
    // clang-format on
}
