#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calib/candidates.h"
#include "calib/native.h"
#include "libregul/base/util.h"
#include "libregul/counters/kernel_event.h"
#include "tests/helpers/unit.h"

static void scales_a_multiplexed_count(void **state)
{
    (void)state;
    struct regul_kernel_reading start = {500, 1000, 1000};
    assert_int_equal(regul_kernel_event_scale(&start, &(struct regul_kernel_reading){600, 2000, 2000}), 100);
    assert_int_equal(regul_kernel_event_scale(&start, &(struct regul_kernel_reading){600, 2000, 1250}), 400);
    assert_true(regul_kernel_event_scale(&start, &(struct regul_kernel_reading){501, 2000, 1050}) == -EAGAIN);
    assert_true(regul_kernel_event_scale(&start, &start) == -EAGAIN);
}

static void reads_the_kernels_names(void **state)
{
    (void)state;
    struct perf_event_attr attr;
    assert_true(regul_kernel_event_parse("kernel:llc-load-misses", &attr));
    assert_true(attr.type == 3 && attr.config == 0x10002 && attr.exclude_kernel);
    assert_true(regul_kernel_event_parse("kernel:4:0x1b7:0x3f", &attr));
    assert_true(attr.type == 4 && attr.config == 0x1b7 && attr.config1 == 0x3f);
    static const char *const bad[] = {"PAPI_TOT_CYC",   "kernel:",       "kernel:4:1",
                                      "kernel:4:1:2:3", "kernel:-4:1:2", "kernel:0x100000004:1:2"};
    for (size_t i = 0; i < REGUL_COUNT(bad); i++)
        assert_false(regul_kernel_event_parse(bad[i], &attr));
}

/* The codes are those of Intel's perfmon tables and of perf's pmu-events. Debian 12's libpfm knows none of
 * the x86 CPUs but Zen 2, of whose events it names two. */
static void each_cpu_gets_the_codes_of_its_vendors_table(void **state)
{
    (void)state;
    static const struct {
        const char *cpu_ids[12];
        uint64_t configs[5];
    } families[] = {
        {{"GenuineIntel-6-151", "GenuineIntel-6-154", "GenuineIntel-6-183", "GenuineIntel-6-186",
          "GenuineIntel-6-191", "GenuineIntel-6-170", "GenuineIntel-6-172", "GenuineIntel-6-181",
          "GenuineIntel-6-207", "GenuineIntel-6-173"},
         {0x1000820, 0x820, 0x100012d, 0x9000947}},
        {{"GenuineIntel-6-189", "GenuineIntel-6-197", "GenuineIntel-6-198", "GenuineIntel-6-204"},
         {0x1000820, 0x820, 0x100012d, 0x846}},
        {{"GenuineIntel-6-190"}, {0x734, 0x434, 0x412e}},
        {{"GenuineIntel-6-175", "GenuineIntel-6-182"}, {0x7f34, 0x7834, 0x412e}},
        {{"AuthenticAMD-23-48", "AuthenticAMD-23-113", "AuthenticAMD-23-160"},
         {0x4843, 0x485a, 0x16d, 0x162}},
        {{"AuthenticAMD-26-2", "AuthenticAMD-26-68"}, {0x5f, 0x4844}},
        {{"0x41-0xd0c"}, {0x19, 0x37, 0x24}},
        {{"0x41-0xd40", "0x41-0xd4f", "0x41-0xd84"}, {0x19, 0x37, 0x4005}},
        {{"GenuineIntel-6-850", "AuthenticAMD-21-2", ""}, {0}},
    };
    for (size_t i = 0; i < REGUL_COUNT(families); i++)
        for (const char *const *id = families[i].cpu_ids; *id; id++) {
            const struct calib_candidate_event *event = calib_candidates_for(*id);
            const uint64_t *config = families[i].configs;
            for (; event->name && event->config == *config; event++)
                config++;
            if (event->name || *config)
                fail_msg("%s has %#lx in place of %#lx", *id, event->config, *config);
        }
}

/* libpfm can be told which CPU to encode for, but only once in a process. */
static bool libpfm_agrees(const char *pmu, const struct calib_candidate_event *events, int least_known)
{
    setenv("LIBPFM_FORCE_PMU", pmu, 1);
    for (int i = 0; i < least_known || events[i].name; i++) {
        struct calib_code code = {0};
        if (!events[i].name)
            return false;
        if (calib_native_encode(events[i].name, &code)
                ? code.type != PERF_TYPE_RAW || code.config != events[i].config || code.config1
                : i < least_known) {
            print_error("%s on %s is %#lx\n", events[i].name, pmu, code.config);
            return false;
        }
    }
    return true;
}

static void libpfm_encodes_every_candidate(void **state)
{
    (void)state;
#ifndef __x86_64__
    print_message("skipped: libpfm has only its own architecture's tables\n");
    skip();
#endif
    static const struct {
        const char *cpu_id, *pmu;
        int known; /* the first so many candidates must have their names in libpfm */
    } cpus[] = {
        {"GenuineIntel-6-60", "hsw", 4},
        {"GenuineIntel-6-63", "hsw_ep", 4},
        {"GenuineIntel-6-61", "bdw", 4},
        {"GenuineIntel-6-79", "bdw_ep", 4},
        {"GenuineIntel-6-158", "skl", 4},
        {"GenuineIntel-6-85", "skx", 4},
        {"GenuineIntel-6-85", "clx", 4},
        {"GenuineIntel-6-140", "icl", 3},
        {"GenuineIntel-6-106", "icx", 3},
        {"GenuineIntel-6-143", "spr", 4},
        {"AuthenticAMD-23-1", "amd64_fam17h_zen1", 2},
        {"AuthenticAMD-23-24", "amd64_fam17h_zen1", 2},
        {"AuthenticAMD-23-47", "amd64_fam17h_zen1", 2},
        {"AuthenticAMD-23-49", "amd64_fam17h_zen2", 2},
        {"AuthenticAMD-25-1", "amd64_fam19h_zen3", 2},
        {"AuthenticAMD-25-80", "amd64_fam19h_zen3", 2},
        {"AuthenticAMD-25-17", "amd64_fam19h_zen4", 2},
        {"AuthenticAMD-25-97", "amd64_fam19h_zen4", 2},
    };
    for (size_t i = 0; i < REGUL_COUNT(cpus); i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!libpfm_agrees(cpus[i].pmu, calib_candidates_for(cpus[i].cpu_id), cpus[i].known));
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scales_a_multiplexed_count),
        cmocka_unit_test(reads_the_kernels_names),
        cmocka_unit_test(each_cpu_gets_the_codes_of_its_vendors_table),
        cmocka_unit_test(libpfm_encodes_every_candidate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
