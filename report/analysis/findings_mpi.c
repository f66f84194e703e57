#include <string.h>

#include "libregul/base/util.h"
#include "report/analysis/findings_search.h"

#define MOSTLY_WAITS 0.33 /* above this part of an MPI call's time, the waiting is named as the cause */
#define MOSTLY_WRONG_ORDER 0.5

static const struct {
    const char *cause, *advice;
} mpi_causes[METRIC_COUNT] = {
    [METRIC_LATE_SENDER] = {"late sender",
                            "Send earlier, even out the work before it, or compute while waiting."},
    [METRIC_LATE_RECEIVER] = {"late receiver",
                              "Post the receive earlier with MPI_Irecv, or send with MPI_Isend."},
    [METRIC_WAIT_AT_BARRIER] = {"wait at barrier", "Even out the ranks' work before this call."},
    [METRIC_WAIT_AT_NXN] = {"wait at NxN",
                            "Even out the work before it, or overlap it with a non-blocking form."},
    [METRIC_EARLY_REDUCE] = {"early reduce", "Give the root more of the work, or use the non-blocking form."},
    [METRIC_LATE_BROADCAST] = {"late broadcast",
                               "Take work off the root before this call, or broadcast earlier."},
    [METRIC_EARLY_SCAN] = {"early scan", "Take work off the lower ranks before this call, or use MPI_Iscan."},
    [METRIC_WAIT_AT_FENCE] = {"wait at fence", "Even out the ranks' work before this call."},
    [METRIC_LATE_POST] = {"late post", "Call MPI_Win_post earlier on the target."},
    [METRIC_EARLY_WAIT] = {"early wait", "Call MPI_Win_complete earlier, or compute before MPI_Win_wait."},
    [METRIC_WINDOW_LOCK] = {"window lock",
                            "Hold the lock for less time, or use shared locks and atomic operations."},
    [METRIC_WRONG_ORDER] = {"wrong order",
                            "Another message was there meanwhile: take them in the order of arrival."},
};

bool findings_is_mpi_wait(const char *cause)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (mpi_causes[metric].cause && strcmp(mpi_causes[metric].cause, cause) == 0)
            return true;
    return false;
}

static const char *transfer_advice(const struct analysis *analysis, const char *name)
{
    static const char *const unmatched[] = {"Probe", "Iprobe", "Test",      "Comm_", "Cart_",   "Win_",
                                            "File_", "Graph",  "Intercomm", "Dist_", "Neighbor"};
    for (size_t i = 0; i < REGUL_COUNT(unmatched); i++)
        if (text_begins(name, "MPI_") && text_begins(name + strlen("MPI_"), unmatched[i]))
            return "This call's waiting is not told apart: look for a rank that comes late.";
    if (analysis->lacks_partners)
        return "This may be waiting for a rank whose trace is missing or cut short.";
    return analysis->traced ? "Send fewer and larger messages, or overlap them with work."
                            : "Record with --trace to tell waiting from transfer.";
}

static bool is_start_or_end(const char *name)
{
    return text_begins(name, "MPI_Init") || strcmp(name, "MPI_Finalize") == 0 ||
           strcmp(name, "MPI_Session_init") == 0 || strcmp(name, "MPI_Session_finalize") == 0;
}

static double waiting_ns(const struct cube *cube, uint32_t node)
{
    double waits_ns = 0;
    for (int wait = METRIC_FIRST_MPI_WAIT; wait < METRIC_MPI; wait++)
        waits_ns += (double)cube_sum(cube, node, wait);
    return waits_ns;
}

/* Returns the core time that the call loses by waiting. */
static double diagnose_mpi_call(struct search *search, uint32_t node)
{
    const struct cube *cube = search->cube;
    double waits_ns = waiting_ns(cube, node);
    int worst = METRIC_FIRST_MPI_WAIT;
    for (int wait = METRIC_FIRST_MPI_WAIT; wait < METRIC_MPI; wait++)
        worst = cube_sum(cube, node, wait) > cube_sum(cube, node, worst) ? wait : worst;
    const char *name = cube_site_of(cube, node)->name;
    if (worst == METRIC_LATE_SENDER && (double)cube_sum(cube, node, METRIC_WRONG_ORDER) >
                                           MOSTLY_WRONG_ORDER * (double)cube_sum(cube, node, worst))
        worst = METRIC_WRONG_ORDER;
    double time_ns = waits_ns + (double)cube_sum(cube, node, METRIC_MPI);
    struct diagnosis diagnosis = {.severity_ns = time_ns + findings_idle_cores_ns(cube, node)};
    double waiting_cores_ns = waits_ns > 0 ? diagnosis.severity_ns * waits_ns / time_ns : 0;
    if (waits_ns > MOSTLY_WAITS * time_ns) {
        uint32_t waiter = cube_greatest_thread(cube, node, worst);
        diagnosis.cause = mpi_causes[worst].cause;
        diagnosis.advice = mpi_causes[worst].advice;
        diagnosis.thread = cube_greatest_thread(cube, node, METRIC_CAUSED_WAIT);
        diagnosis.severity_ns = waiting_cores_ns;
        diagnosis.evidence =
            text_format("Waiting is %s of it, most on %s (%s) and most for %s.",
                        text_percent(waits_ns, time_ns).text, cube_thread_name(cube, waiter).text,
                        text_time((double)cube_get(cube, node, worst, waiter) / 1e9).text,
                        cube_thread_name(cube, diagnosis.thread).text);
    } else {
        bool once = is_start_or_end(name);
        int64_t calls = MAX(cube_sum(cube, node, METRIC_VISITS), 1);
        diagnosis.cause = once ? "start and end" : "communication";
        diagnosis.thread = cube_greatest_thread(cube, node, METRIC_MPI);
        diagnosis.evidence =
            text_format("%s, %s%s; the longest time is on %s.", text_count(calls, "call", "calls").text,
                        text_time(time_ns / (double)calls / 1e9).text, calls > 1 ? " each" : "",
                        cube_thread_name(cube, diagnosis.thread).text);
        diagnosis.advice =
            once ? "This cost is paid once. Measure a longer run." : transfer_advice(search->analysis, name);
    }
    findings_append(search, node, &diagnosis);
    return waiting_cores_ns;
}

void findings_search_mpi(struct search *search)
{
    double waits_ns = 0, waiting_cores_ns = 0;
    for (uint32_t node = 0; node < search->cube->nodes.count; node++)
        if (cube_site_of(search->cube, node)->kind == PATH_MPI) {
            waits_ns += waiting_ns(search->cube, node);
            waiting_cores_ns += diagnose_mpi_call(search, node);
        }
    if (waits_ns > 0)
        findings_search_delays(search, waiting_cores_ns / waits_ns);
}
