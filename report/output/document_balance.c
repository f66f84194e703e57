#include "report/output/document_balance.h"

#include "libregul/base/util.h"
#include "report/output/balance_summary.h"
#include "report/run/json_values.h"

/* The sum stops short of overflowing, whatever a damaged record holds. */
static void add_time(int64_t *sum_ns, const json_t *balance, const char *key)
{
    double total_ns = (double)*sum_ns + MAX(number_in(balance, key), 0) * REGUL_SECOND;
    *sum_ns = (int64_t)MIN(total_ns, (double)(INT64_MAX / 2));
}

/* The records lack what the advice is computed from, so there is none. */
json_t *document_balance(const json_t *ranks, int64_t elapsed_ns)
{
    struct regul_totals totals = {.ranks.launch_ranks = (int)json_array_size(ranks)};
    struct regul_rank_stats *sum = &totals.ranks;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *balance = json_object_get(json_array_get(ranks, i), "balance");
        sum->ranks += json_is_object(balance);
        sum->bound |= json_is_true(json_object_get(balance, "bound"));
        add_time(&sum->waited_ns, balance, "waited_seconds");
        add_time(&sum->lent_ns, balance, "lent_core_seconds");
        add_time(&sum->borrowed_ns, balance, "borrowed_core_seconds");
        add_time(&sum->saved_ns, balance, "saved_seconds");
    }
    json_t *balance = balance_summary_json(&totals, elapsed_ns);
    json_object_del(balance, "possible_saving_seconds");
    json_object_del(balance, "advice");
    return balance;
}
