#include "report/output/balance_summary.h"
#include "report/output/region_name.h"
#include "report/output/savings_summary.h"
#include "report/output/summary.h"
#include "report/run/reasons.h"

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_printable(text) : json_null();
}

static json_t *describe_region(struct region_namer *namer, const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    const struct regul_reason_text *reason = regul_reason_of(total);
    struct region_name name = region_name_find(namer, total);
    bool estimated = entry->speedup > 0;
    // clang-format off
    return json_pack("{so so so si so sI sI so so? ss? si si si ss ss ss so}",
                     "name", text_or_null(name.function.text), "caller", text_or_null(name.caller.text),
                     "file", text_or_null(name.file.text), "line", name.line,
                     "object", json_printable(total->object), "offset", (json_int_t)total->offset,
                     "calls", (json_int_t)total->calls, "seconds", json_of_ns((double)total->time_ns),
                     "speedup", estimated ? json_real(entry->speedup) : NULL,
                     "basis", !estimated ? NULL : entry->predicted ? "predicted" : "measured",
                     "team", entry->team, "full_cores", entry->full_cores, "cores", entry->cores,
                     "way", regul_way_names[entry->way], "reason", reason->name, "why", reason->label,
                     "not_carried", text_or_null(regul_why_not_carried(total)));
    // clang-format on
}

json_t *regul_summary_json(const struct regul_totals *totals, int64_t elapsed_ns)
{
    json_t *regions = json_array(), *notes = json_array();
    struct region_namer namer = {0};
    for (size_t i = 0; i < totals->region_count; i++)
        json_array_append_new(regions, describe_region(&namer, totals->regions[i]));
    region_namer_close(&namer);
    for (int i = 0; i < totals->note_count; i++)
        json_array_append_new(notes, json_printable(totals->notes[i]));
    // clang-format off
    return json_pack("{ss si so si si so? so so so so so so}", "format", "regul summary", "version", 1,
                     "seconds", json_of_ns((double)elapsed_ns), "processes", totals->processes,
                     "usable_cores", totals->usable_cores, "quota", totals->quota > 0 ? json_real(totals->quota) : NULL,
                     "freed_core_seconds", json_of_ns((double)totals->freed_ns),
                     "regions", regions, "notes", notes, "estimate", savings_summary_json(totals, elapsed_ns),
                     "balance", balance_summary_json(totals, elapsed_ns),
                     "fit_advice", text_or_null(savings_summary_fit_advice(totals).text));
    // clang-format on
}
