#include "cli/doctor/checks.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "calib/events.h"
#include "calib/layout.h"
#include "cli/doctor/coverage.h"
#include "cli/doctor/kernel.h"
#include "cli/shared/library.h"
#include "libregul/base/feature.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/counters/counter.h"
#include "libregul/counters/sensor.h"
#include "libregul/ipc/protocol.h"
#include "libregul/ipc/sockets.h"
#include "libregul/store/model_file.h"
#include "libregul/sys/perf.h"

static struct calib_layout layout; /* check_topology reads it for the later checks too */

static void check_library(struct doctor_finding *finding)
{
    char path[PATH_MAX];
    bool found = library_find(path);
    finding_append(finding, "%s", found ? path : "libregul.so is missing.");
    finding_set_fact(finding, "path", found ? finding_text_or_null(path) : json_null());
    if (!found)
        finding_advise(finding, DOCTOR_PROBLEM, "Run 'make' or 'make install' again.");
}

/* The wrappers are files beside the library, each named after the MPI library that it fits. */
static void list_mpi_wrappers(struct doctor_finding *finding)
{
    static const char prefix[] = "wrap-";
    char path[PATH_MAX + sizeof "regul"];
    DIR *folder = NULL;
    if (library_find(path)) {
        memcpy(basename(path), "regul", sizeof "regul");
        folder = opendir(path);
    }
    json_t *names = json_array();
    int count = 0;
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0) {
            finding_append(finding, "%s%s", count++ ? ", " : "MPI calls are recorded with ",
                           entry->d_name + strlen(prefix));
            json_array_append_new(names, finding_text_or_null(entry->d_name + strlen(prefix)));
        }
    if (folder)
        closedir(folder);
    finding_append(finding, count ? "." : "Without MPI wrappers it records no MPI calls.");
    finding_set_fact(finding, "mpi", names);
}

static void check_build(struct doctor_finding *finding)
{
    json_t *missing = json_array();
    if (!regul_missing_features[0].name)
        finding_append(finding, "It has every optional library. ");
    for (const struct regul_feature *feature = regul_missing_features; feature->name; feature++) {
        finding_append(finding, "Without %s it lacks %s. ", feature->library, feature->lacks);
        json_array_append_new(missing, json_string(feature->name));
        finding_advise(finding, DOCTOR_NOTE,
                       "To add a feature, install its library and build again. See docs/install.md.");
    }
    finding_set_fact(finding, "missing", missing);
    list_mpi_wrappers(finding);
}

static bool find_runtime(struct doctor_finding *finding, const char *name, const char *soname,
                         const char *other_soname)
{
    bool found = dlopen(soname, RTLD_LAZY) || dlopen(other_soname, RTLD_LAZY);
    finding_append(finding, "%s%s is %s.", finding->summary[0] ? " " : "", name,
                   found ? "installed" : "not installed");
    finding_set_fact(finding, name, json_boolean(found));
    return found;
}

static void check_runtimes(struct doctor_finding *finding)
{
    bool gnu = find_runtime(finding, "libgomp", "libgomp.so.1", "libgomp.so");
    bool llvm = find_runtime(finding, "libomp", "libomp.so.5", "libomp.so");
    if (!gnu && !llvm)
        finding_advise(finding, DOCTOR_NOTE,
                       "Install libgomp1 or libomp5, unless your programs bring their own.");
}

static void check_wait_policy(struct doctor_finding *finding)
{
    const char *policy = getenv("OMP_WAIT_POLICY");
    if (policy && *policy && strcasecmp(policy, "passive") != 0) {
        finding_append(finding, " OMP_WAIT_POLICY is '%.40s'.", policy);
        finding_advise(finding, DOCTOR_NOTE,
                       "Threads that spin cannot lend their cores. Unset the variable.");
    }
}

static void check_settings(struct doctor_finding *finding)
{
    struct regul_settings settings;
    char error[PATH_MAX];
    if (regul_config_load(&settings, error, sizeof error) < 0) {
        finding_append(finding, "%s.", error);
        finding_advise(finding, DOCTOR_PROBLEM, "Correct it. Until then programs run unregulated.");
    } else {
        finding_append(finding, "The configuration and the REGUL_* variables are valid.");
        if (regul_config_disabled())
            finding_append(finding, " 'regul disable' has switched regulation off.");
    }
    check_wait_policy(finding);
}

static void check_kernel(struct doctor_finding *finding)
{
    struct utsname system = {0};
    uname(&system);
    finding_append(finding, "This is Linux %s.", system.release);
    finding_set_fact(finding, "release", finding_text_or_null(system.release));
    for (const struct kernel_feature *feature = kernel_features; feature->fact; feature++) {
        bool missing = feature->is_missing();
        finding_set_fact(finding, feature->fact, json_boolean(!missing));
        if (missing) {
            finding_append(finding, " %s", feature->consequence);
            finding_advise(
                finding, DOCTOR_NOTE,
                "Everything else works. These need a newer kernel, or a container that allows them.");
        }
    }
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void check_topology(struct doctor_finding *finding)
{
    calib_layout_read(&layout); /* a failure leaves no cores */
    int cpus = layout.machine.cpus;
    finding_append(finding, "%d CPU%s on %d core%s, %d socket%s and %d NUMA node%s.", cpus, plural(cpus),
                   layout.cores, plural(layout.cores), layout.packages, plural(layout.packages), layout.nodes,
                   plural(layout.nodes));
    json_t *caches = json_array();
    for (int level = 0; level < layout.cache_levels; level++) {
        size_t bytes = layout.cache_bytes[level];
        bool whole_mib = bytes % (1 << 20) == 0;
        finding_append(finding, " L%d %zu %s%c", level + 1, bytes >> (whole_mib ? 20 : 10),
                       whole_mib ? "MiB" : "KiB", level + 1 < layout.cache_levels ? ',' : '.');
        json_array_append_new(caches, json_integer(bytes));
    }
    json_object_update_new(finding->facts,
                           json_pack("{si si si si so}", "cpus", cpus, "cores", layout.cores, "packages",
                                     layout.packages, "numa_nodes", layout.nodes, "cache_bytes", caches));
    if (layout.cores == 0)
        finding_advise(finding, DOCTOR_PROBLEM, "hwloc cannot read this machine. See what 'lstopo' says.");
    else if (cpus == 1)
        finding_advise(finding, DOCTOR_NOTE,
                       "One CPU leaves none to lend. Widen the affinity mask if you can.");
}

static void check_quota(struct doctor_finding *finding)
{
    const struct regul_machine *machine = &layout.machine;
    if (machine->quota > 0)
        finding_append(finding, "The cgroup allows %.3g CPUs' time, so regions get at most %d.",
                       machine->quota, machine->usable);
    else
        finding_append(finding, "There is no CPU quota.");
    finding_set_fact(finding, "cpus", machine->quota > 0 ? json_real(machine->quota) : json_null());
    finding_set_fact(finding, "usable_cores", json_integer(machine->usable));
    if (machine->usable < machine->cpus)
        finding_advise(finding, DOCTOR_NOTE,
                       "Raise the container's or the unit's CPU limit to use every CPU.");
}

static bool is_refusal(int failure)
{
    return failure == -EACCES || failure == -EPERM || failure == -ENOSYS;
}

/* The failures are those of counting cycles and of finding a memory event. */
static void explain_no_events(struct doctor_finding *finding, int pmu_failure, int failure, bool paranoid)
{
    if (is_refusal(pmu_failure)) {
        finding_append(finding, "Counters are refused.");
        finding_advise(
            finding, DOCTOR_NOTE,
            paranoid ? "Run 'sudo sysctl kernel.perf_event_paranoid=2'. A container must also allow "
                       "perf_event_open. Until then regions are timed instead."
                     : "A seccomp filter or a security module must allow perf_event_open, and a container "
                       "may need CAP_PERFMON. Until then regions are timed instead.");
    } else if (pmu_failure < 0) {
        finding_append(finding, "This machine exposes no PMU.");
        finding_advise(
            finding, DOCTOR_NOTE,
            "Regions are timed instead. A virtual machine gets counters if its host passes the PMU on.");
    } else if (failure == -EXDEV) {
        finding_append(finding,
                       "The cores are of several kinds, and regul has no event for those that it may use.");
        finding_advise(
            finding, DOCTOR_NOTE,
            "Regions are timed instead. On Intel's CPUs, add the fast cores to the affinity mask.");
    } else if (failure == -EAGAIN) {
        finding_append(finding, "Other events hold the PMU's counters.");
        finding_advise(finding, DOCTOR_NOTE, "End the program that counts on every CPU, and try again.");
    } else {
        finding_append(finding, failure == -ENODATA ? "The PMU accepts memory events, but they stay at zero."
                                                    : "The PMU has no memory event that regul knows.");
        finding_advise(
            finding, DOCTOR_NOTE,
            "Regions are timed instead, unless you name an event with 'regul calibrate --event NAME'.");
    }
}

static void describe_events(struct doctor_finding *finding, const struct calib_events *events,
                            const char *papi_problem, bool paranoid)
{
    finding_append(finding, "%d memory event%s can be counted.", events->count, plural(events->count));
    if (papi_problem)
        finding_append(finding, " regul uses perf_event_open, since PAPI is unavailable (%s).", papi_problem);
    if (paranoid)
        finding_advise(
            finding, DOCTOR_NOTE,
            "Run 'sudo sysctl kernel.perf_event_paranoid=2'. Above 2, PAPI may refuse even root, and the "
            "kernel may refuse other users.");
    if (events->generic) {
        finding_append(finding, " regul has only the kernel's generic events for this PMU.");
        finding_advise(
            finding, DOCTOR_NOTE,
            "Name better ones with 'regul calibrate --event NAME'. 'regul events' lists the CPU's own, if "
            "libpfm knows it.");
    }
    cpu_set_t cpus = layout.machine.allowed;
    if (calib_events_limit_cpus(events, &cpus)) {
        finding_append(finding, " Only %d of the %d CPUs can count them.", CPU_COUNT(&cpus),
                       layout.machine.cpus);
        finding_advise(
            finding, DOCTOR_NOTE,
            "The counter model serves programs that are confined to the fast cores, as by taskset. Other "
            "programs are timed instead.");
    }
}

static void check_counters(struct doctor_finding *finding)
{
    static struct calib_events events;
    int failure = calib_events_add_candidates(&events), pmu_failure = regul_counter_try("kernel:cycles");
    const char *papi_problem = regul_papi_cpu_problem();
    long paranoia;
    bool known = regul_perf_paranoia(&paranoia);
    if (failure < 0)
        explain_no_events(finding, pmu_failure, failure, paranoia > 2);
    else
        describe_events(finding, &events, papi_problem, paranoia > 2);
    if (known)
        finding_append(finding, " perf_event_paranoid is %ld.", paranoia);
    json_t *names = json_array();
    for (int i = 0; i < events.count; i++)
        json_array_append_new(names, json_string(events.at[i].name));
    finding_set_fact(finding, "pmu", json_boolean(pmu_failure == 0));
    finding_set_fact(finding, "papi", json_boolean(!papi_problem));
    finding_set_fact(finding, "perf_event_paranoid", known ? json_integer(paranoia) : json_null());
    finding_set_fact(finding, "events", names);
}

static void check_counter_model(struct doctor_finding *finding, const struct regul_model *model)
{
    int cores = model->cores[model->counts - 1];
    const char *problem = regul_sensor_use(model);
    finding_append(finding, " It reads %s on up to %d cores, with an error of %.1f%%.", model->event, cores,
                   100 * model->error);
    if (problem) {
        finding_append(finding, " A program cannot use that event here: %s.", problem);
        finding_advise(finding, DOCTOR_NOTE,
                       "Regions are timed instead. See the counters above, or run 'regul calibrate'.");
    } else if (cores < layout.machine.usable) {
        finding_advise(finding, DOCTOR_NOTE,
                       "Regions on more cores are timed instead. Run 'regul calibrate' on them all.");
    }
}

static void check_calibration(struct doctor_finding *finding)
{
    static struct regul_model model;
    static struct regul_model_search search;
    bool found = regul_model_find(&model, &search), fitted = found && model.event[0];
    if (search.problem[0]) {
        finding_append(finding, "%s.%s", search.problem, found ? " " : "");
        finding_advise(finding, DOCTOR_PROBLEM,
                       "Run 'regul calibrate' (with --system for the system's file), or remove the file.");
    } else if (!found) {
        finding_append(finding, "This machine has not been calibrated.");
        finding_advise(finding, DOCTOR_NOTE,
                       "Run 'regul calibrate' while it is idle. regul also works without it.");
    }
    if (found)
        finding_append(finding, "%s is in use.", search.path);
    if (fitted) {
        check_counter_model(finding, &model);
    } else if (found) {
        finding_append(finding, " It has no counter model.");
        finding_advise(finding, DOCTOR_NOTE,
                       "Regions are timed instead. Calibrate again if the counters change.");
    }
    finding_set_fact(finding, "path", finding_text_or_null(search.path));
    finding_set_fact(finding, "event", fitted ? finding_text_or_null(model.event) : json_null());
    finding_set_fact(finding, "error", fitted ? json_real(model.error) : json_null());
}

static bool find_daemon(struct doctor_finding *finding, bool system)
{
    struct regul_address address;
    regul_daemon_address(&address, system, REGUL_PROGRAM_SOCKET);
    int fd = address.path[0] ? regul_connect_daemon(&address, SOCK_SEQPACKET) : -ENOENT;
    if (fd >= 0) {
        close(fd);
        finding_append(finding, "%s reguld listens on %s.", system ? "The system's" : "Your", address.path);
        finding_set_fact(finding, "socket", finding_text_or_null(address.path));
    } else if (fd != -ENOENT && fd != -ECONNREFUSED) {
        finding_append(finding, "Cannot use %s: %s. ", address.path,
                       fd == -EPERM ? "another user listens there" : strerror(-fd));
        finding_advise(finding, DOCTOR_PROBLEM, "Check the socket's owner and mode, and restart reguld.");
    }
    return fd >= 0;
}

static void check_daemon(struct doctor_finding *finding)
{
    finding_set_fact(finding, "socket", json_null());
    if (find_daemon(finding, true) || find_daemon(finding, false))
        return;
    finding_append(finding, "No reguld is running.");
    finding_advise(finding, DOCTOR_NOTE,
                   "Start 'reguld' to give freed cores to queued jobs. 'regul run --fill' needs none.");
}

const struct doctor_check doctor_checks[] = {
    {"library", check_library},
    {"build", check_build},
    {"runtimes", check_runtimes},
    {"settings", check_settings},
    {"kernel", check_kernel},
    {"topology", check_topology},
    {"quota", check_quota},
    {"counters", check_counters},
    {"calibration", check_calibration},
    {"daemon", check_daemon},
    {"logins", coverage_check_logins},
    {"services", coverage_check_services},
    {"cron", coverage_check_cron},
    {"ssh", coverage_check_ssh},
    {0},
};
