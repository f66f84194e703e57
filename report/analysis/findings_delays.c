#include <string.h>

#include "libregul/base/util.h"
#include "report/analysis/findings_search.h"

#define CAUSE_DELAY "delay"

#define MOSTLY_ONE_THREAD 0.97 /* above this part of a path's cost, the delay is said to be that thread's */
#define LEAST_WAIT 0.05        /* a rank is named if it waited this part of what the worst one did */
#define MOST_RANGES 3
#define LEAST_INDIRECT 0.05

/* Such as "rank 1", "ranks 0 to 2 and 5", or "97 ranks" if that would be a long list. */
static struct text name_ranks(const struct cube *cube, const double *waited_ns)
{
    double most_ns = 0;
    for (size_t i = 0; i < cube->processes.count; i++)
        most_ns = MAX(most_ns, waited_ns[i]);
    int first[MOST_RANGES + 1] = {0}, last[MOST_RANGES + 1] = {0}, ranges = 0, count = 0;
    for (size_t i = 0; i < cube->processes.count; i++) {
        int rank = cube->processes.at[i].rank;
        if (waited_ns[i] <= LEAST_WAIT * most_ns)
            continue;
        if ((!count++ || rank != last[ranges - 1] + 1) && ranges <= MOST_RANGES)
            first[ranges++] = rank;
        last[ranges - 1] = rank;
    }
    if (ranges > MOST_RANGES)
        return text_format("%d ranks", count);
    struct text names = text_format("%s", count == 1 ? "rank" : "ranks");
    for (int i = 0; i < ranges; i++) {
        bool is_pair = last[i] == first[i] + 1, is_last = i == ranges - 1;
        names = text_format("%s%s%d", names.text,
                            i == 0                ? " "
                            : is_last && !is_pair ? " and "
                                                  : ", ",
                            first[i]);
        if (last[i] > first[i])
            names = text_format("%s%s%d", names.text, !is_pair ? " to " : is_last ? " and " : ", ", last[i]);
    }
    return names;
}

static struct text describe(const struct cube *cube, const struct worst_delay *delay)
{
    struct text thread = cube_thread_name(cube, delay->thread);
    struct text subject =
        delay->thread_cost_ns >= MOSTLY_ONE_THREAD * delay->cost_ns
            ? text_format("This delay on %s", thread.text)
            : text_format("Delays here, %s of them on %s,",
                          text_percent(delay->thread_cost_ns, delay->cost_ns).text, thread.text);
    double indirect_ns = delay->cost_ns - delay->direct_ns;
    struct text rest =
        indirect_ns >= LEAST_INDIRECT * delay->cost_ns
            ? text_format(", %s of it through other waits", text_percent(indirect_ns, delay->cost_ns).text)
            : (struct text){""};
    return text_format("%s cost %s of waiting on %s%s.", subject.text, text_time(delay->cost_ns / 1e9).text,
                       name_ranks(cube, delay->waited_ns).text, rest.text);
}

static bool is_file_call(const struct site *site)
{
    return text_begins(site->name, "MPI_File_");
}

static const char *advice_for(const struct cube *cube, uint32_t node)
{
    if (cube_site_of(cube, node)->kind == PATH_FLUSH)
        return "The tracing itself caused this. Record fewer events.";
    if (is_file_call(cube_site_of(cube, node)))
        return "This call takes longer on some ranks: even out their I/O.";
    return cube->nodes.at[node].region != CUBE_NONE
               ? "Even out this work among the threads and the ranks."
               : "Even out this work among the ranks, or overlap the waits with other work.";
}

/* Extra time on such a path may be a wait of a kind that the analysis cannot follow further back. */
static bool may_be_a_wait(const struct site *site)
{
    static const bool waits[PATH_KINDS] = {
        [PATH_BARRIER] = true, [PATH_IMPLICIT_BARRIER] = true, [PATH_CRITICAL] = true, [PATH_LOCK] = true,
        [PATH_ORDERED] = true, [PATH_TASK_WAIT] = true,        [PATH_MPI] = true};
    return waits[site->kind] && !is_file_call(site);
}

static void mark_not_known(struct diagnosis *diagnosis, const struct cube *cube,
                           const struct worst_delay *delay)
{
    diagnosis->cause = "not known";
    diagnosis->evidence =
        text_format("Extra time here, most on %s, cost %s of waiting on %s. It may be a wait too.",
                    cube_thread_name(cube, delay->thread).text, text_time(delay->cost_ns / 1e9).text,
                    name_ranks(cube, delay->waited_ns).text);
    diagnosis->advice = "The trace does not show why it took longer: look at its task, lock or message.";
}

void findings_search_delays(struct search *search, double cores_per_wait)
{
    const struct cube *cube = search->cube;
    for (const struct worst_delay *delay = search->analysis->delays;
         delay < search->analysis->delays + WORST_DELAYS && delay->cost_ns > 0; delay++) {
        struct diagnosis diagnosis = {.cause = CAUSE_DELAY,
                                      .evidence = describe(cube, delay),
                                      .advice = advice_for(cube, delay->node),
                                      .severity_ns = delay->cost_ns * cores_per_wait,
                                      .thread = delay->thread};
        if (may_be_a_wait(cube_site_of(cube, delay->node)))
            mark_not_known(&diagnosis, cube, delay);
        findings_append(search, delay->node, &diagnosis);
    }
}

json_t *findings_lead_with_delay(json_t *findings)
{
    size_t first_wait = SIZE_MAX;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *cause = text_in(json_array_get(findings, i), "cause");
        if (strcmp(cause, CAUSE_DELAY) == 0) {
            if (first_wait < i && json_array_insert(findings, first_wait, json_array_get(findings, i)) == 0)
                json_array_remove(findings, i + 1);
            break;
        }
        if (first_wait == SIZE_MAX && findings_is_mpi_wait(cause))
            first_wait = i;
    }
    return findings;
}
