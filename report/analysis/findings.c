#include "report/analysis/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/analysis/findings_search.h"

#define LEAST_SEVERITY 0.01 /* a finding must lose this part of all the threads' time */

static int by_severity(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    double difference = number_in(b, "core_seconds") - number_in(a, "core_seconds");
    if (difference == 0)
        difference = number_in(a, "path") - number_in(b, "path");
    return (difference > 0) - (difference < 0);
}

static json_t *describe(const struct search *search, uint32_t node, const struct diagnosis *diagnosis)
{
    const struct site *site = cube_site_of(search->cube, node);
    return json_pack("{sI ss ss ss si ss? so ss}", "path", (json_int_t)node, "kind",
                     path_kind_names[site->kind], "name", site->name, "file", site->file, "line", site->line,
                     "cause", diagnosis->cause, "core_seconds",
                     json_of_ns(diagnosis->severity_ns * search->analysis->core_per_thread), "basis",
                     diagnosis->predicted ? "predicted" : "measured");
}

void findings_append(struct search *search, uint32_t node, const struct diagnosis *diagnosis)
{
    if (!diagnosis->cause || diagnosis->severity_ns <= LEAST_SEVERITY * search->total_ns)
        return;
    json_t *finding = describe(search, node, diagnosis);
    json_object_update_new(
        finding, json_pack("{so ss ss}", "thread",
                           diagnosis->thread == CUBE_NONE ? json_null() : json_integer(diagnosis->thread),
                           "evidence", diagnosis->evidence.text, "advice", diagnosis->advice));
    json_array_append_new(search->findings, finding);
}

/* nodes lists the region's call paths and all their descendants. */
static struct region_sums sum_region(const struct cube *cube, const uint32_t *nodes, size_t count)
{
    struct region_sums sums = {.node = nodes[0]};
    for (size_t i = 0; i < count; i++) {
        for (int metric = 0; metric < METRIC_TIMES; metric++)
            sums.time_ns[metric] += (double)cube_sum(cube, nodes[i], metric);
        if (cube->nodes.at[nodes[i]].region == nodes[i] &&
            cube_sum(cube, nodes[i], METRIC_WORK) > cube_sum(cube, sums.node, METRIC_WORK))
            sums.node = nodes[i];
    }
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        double work_ns = 0, time_ns = 0, calls = 0, barriers = 0;
        for (size_t i = 0; i < count; i++) {
            work_ns += (double)cube_get(cube, nodes[i], METRIC_WORK, thread);
            time_ns += (double)cube_time(cube, nodes[i], thread);
            if (cube->nodes.at[nodes[i]].region == nodes[i])
                calls += (double)cube_get(cube, nodes[i], METRIC_VISITS, thread);
            else if (cube_site_of(cube, nodes[i])->kind == PATH_BARRIER)
                barriers += (double)cube_get(cube, nodes[i], METRIC_VISITS, thread);
        }
        sums.threads += calls > 0;
        if (calls > 0 && cube->threads.at[thread].master == thread) {
            sums.masters++;
            sums.calls += calls;
            sums.barriers += barriers;
            sums.wall_ns += time_ns;
        }
        if (work_ns > sums.busiest_ns) {
            sums.busiest = thread;
            sums.busiest_ns = work_ns;
        }
    }
    return sums;
}

/* Each decision holds until the next one of its process, or until the process ends. Returns the part of that
 * time, for each site, in which the reason was that other programs wanted the cores. */
static double *find_crowded_parts(const struct analysis *analysis)
{
    const struct cube *cube = &analysis->cube;
    struct {
        double all, crowded, until, pid, rank;
    } *sums = heap_alloc(cube->sites.count, sizeof *sums);
    double end = 0, *parts = heap_alloc(cube->sites.count, sizeof *parts);
    for (size_t i = 0; i < cube->processes.count; i++)
        end = fmax(end, (double)cube->processes.at[i].ended_ns / REGUL_SECOND);
    for (size_t i = json_array_size(analysis->decisions); i-- > 0;) {
        const json_t *decision = json_array_get(analysis->decisions, i);
        const char *reason = text_in(decision, "reason");
        __auto_type sum = &sums[(size_t)number_in(decision, "region")];
        double at = number_in(decision, "at"), pid = number_in(decision, "pid");
        double rank = number_in(decision, "rank");
        double length =
            fmax((sum->until > 0 && sum->pid == pid && sum->rank == rank ? sum->until : end) - at, 0);
        sum->all += length;
        sum->crowded += strcmp(reason, "crowd") == 0 || strcmp(reason, "gang") == 0 ? length : 0;
        sum->until = at;
        sum->pid = pid;
        sum->rank = rank;
    }
    for (size_t site = 0; site < cube->sites.count; site++)
        parts[site] = sums[site].all > 0 ? sums[site].crowded / sums[site].all : 0;
    free(sums);
    return parts;
}

static json_t *describe_runs(const struct region_facts *facts)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < facts->runs.count; i++) {
        const struct region_run *run = &facts->runs.at[i];
        json_array_append_new(
            runs, json_pack("{si ss sI so so so so}", "cores", run->cores, "way", run->way, "calls",
                            (json_int_t)run->calls, "seconds", json_of_ns(run->time_ns), "work_seconds",
                            json_of_ns(run->work_ns), "imbalance_seconds", json_of_ns(run->imbalance_ns),
                            "lock_seconds", json_of_ns(run->lock_ns)));
    }
    return runs;
}

static void diagnose_region(struct search *search, uint32_t site, const uint32_t *nodes, size_t count,
                            double crowded)
{
    static const char *const copied[] = {"object", "offset", "team", "full_cores", "cores", "way", "reason"};
    static const struct region_facts unknown;
    const struct region_facts *facts =
        site < search->analysis->regions.capacity ? &search->analysis->regions.at[site] : &unknown;
    struct region_sums sums = sum_region(search->cube, nodes, count);
    sums.crowded = crowded;
    struct diagnosis diagnosis = causes_diagnose(search->cube, &sums, facts);
    search->slowed_ns += diagnosis.slowed_ns;
    findings_append(search, sums.node, &diagnosis);

    json_t *region = describe(search, sums.node, &diagnosis);
    json_object_update_new(region, json_pack("{sI so so so}", "calls", (json_int_t)sums.calls, "seconds",
                                             json_of_ns(sums.wall_ns), "runs", describe_runs(facts), "curve",
                                             losses_curve(facts)));
    for (size_t i = 0; i < REGUL_COUNT(copied); i++) {
        json_t *value = json_object_get(facts->entry, copied[i]);
        json_object_set(region, copied[i], value ? value : json_null());
    }
    json_array_append_new(search->regions, region);
}

static void diagnose_regions(struct search *search)
{
    const struct cube *cube = search->cube;
    LIST(uint32_t) *members = heap_alloc(cube->sites.count, sizeof *members);
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        uint32_t region = cube->nodes.at[node].region;
        if (region != CUBE_NONE)
            *LIST_APPEND(members[cube->nodes.at[region].site]) = node;
    }
    double *crowded = find_crowded_parts(search->analysis);
    for (uint32_t site = 0; site < cube->sites.count; site++) {
        if (members[site].count)
            diagnose_region(search, site, members[site].at, members[site].count, crowded[site]);
        free(members[site].at);
    }
    free(crowded);
    free(members);
}

/* Returns the cores that stay unused while a thread idles. That is below 1 if threads outnumber cores. */
static double idle_weight(const struct cube *cube, uint32_t thread)
{
    const struct cube_process *process = &cube->processes.at[cube->threads.at[thread].process];
    bool oversubscribed = process->usable_cores && (uint32_t)process->usable_cores < process->thread_count;
    return oversubscribed ? (process->usable_cores - 1.0) / (process->thread_count - 1) : 1;
}

double findings_idle_cores_ns(const struct cube *cube, uint32_t node)
{
    double idle_ns = 0;
    for (uint32_t thread = 0; cube_sum(cube, node, METRIC_IDLE) && thread < cube->threads.count; thread++)
        idle_ns += idle_weight(cube, thread) * (double)cube_get(cube, node, METRIC_IDLE, thread);
    return idle_ns;
}

/* Serial code is one finding, since many small pieces of it cost as much as one large one. */
static void diagnose_serial(struct search *search)
{
    const struct cube *cube = search->cube;
    struct diagnosis diagnosis = {.cause = "serial", .thread = CUBE_NONE};
    double worst_ns = 0, serial_ns = 0, masters_ns = 0;
    uint32_t worst = 0;
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        enum path_kind kind = cube_site_of(cube, node)->kind;
        bool serial = cube->nodes.at[node].region == CUBE_NONE && kind != PATH_MPI && kind != PATH_FLUSH;
        double idle_ns = serial ? findings_idle_cores_ns(cube, node) : 0;
        for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
            double time_ns =
                cube->threads.at[thread].master == thread ? (double)cube_time(cube, node, thread) : 0;
            masters_ns += time_ns;
            serial_ns += serial ? time_ns : 0;
        }
        diagnosis.severity_ns += idle_ns;
        worst = idle_ns > worst_ns ? node : worst;
        worst_ns = fmax(worst_ns, idle_ns);
    }
    diagnosis.evidence = text_format("%s of the run is outside every parallel region, %s of that here.",
                                     text_percent(serial_ns, masters_ns).text,
                                     text_percent(worst_ns, diagnosis.severity_ns).text);
    bool filled = json_array_size(json_object_get(json_array_get(search->analysis->ranks, 0), "jobs")) > 0;
    diagnosis.advice = filled ? "Parallelise it. Phases narrow it down."
                              : "Parallelise it, or lend the idle cores with --fill. Phases narrow it down.";
    findings_append(search, worst, &diagnosis);
}

static json_t *describe_uses(const struct search *search, double *uses_ns)
{
    uses_ns[USE_SLOWED] = fmin(search->slowed_ns, uses_ns[USE_WORK]);
    uses_ns[USE_WORK] -= uses_ns[USE_SLOWED];
    json_t *uses = json_array();
    for (int use = 0; use < USE_COUNT; use++)
        json_array_append_new(uses, json_pack("{ss ss so}", "key", use_info[use].key, "title",
                                              use_info[use].title, "seconds", json_of_ns(uses_ns[use])));
    return uses;
}

void findings_add(json_t *report, const struct analysis *analysis)
{
    const struct cube *cube = &analysis->cube;
    struct search search = {analysis, cube, json_array(), json_array(), 0, 0};
    double uses_ns[USE_COUNT] = {0};
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        for (int metric = 0; metric < METRIC_TIMES; metric++) {
            uses_ns[metric_info[metric].use] += (double)cube_sum(cube, node, metric);
            search.total_ns += (double)cube_sum(cube, node, metric);
        }
    }
    diagnose_regions(&search);
    diagnose_serial(&search);
    findings_search_mpi(&search);
    json_object_update_new(report,
                           json_pack("{so so so so}", "thread_seconds", json_of_ns(search.total_ns), "uses",
                                     describe_uses(&search, uses_ns), "findings",
                                     findings_lead_with_delay(json_sorted(search.findings, by_severity)),
                                     "regions", json_sorted(search.regions, by_severity)));
}
