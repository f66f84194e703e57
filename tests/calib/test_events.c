#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calib/events.h"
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

static void an_unknown_cpu_gets_the_generic_events(void **state)
{
    (void)state;
    struct perf_event_attr attr;
    const char *const *names = calib_events_for("GenuineIntel-6-850");
    assert_non_null(names[0]);
    for (; *names; names++)
        assert_true(regul_kernel_event_parse(*names, &attr));
}

/* libpfm can be told which CPU to encode for, but only once in a process. */
static bool libpfm_knows(const char *pmu, const char *const *names, uint64_t first_config)
{
    setenv("LIBPFM_FORCE_PMU", pmu, 1);
    for (int i = 0; names[i]; i++) {
        char kernel_name[REGUL_EVENT_NAME_SIZE];
        struct perf_event_attr attr;
        calib_event_encode(names[i], kernel_name);
        if (!regul_kernel_event_parse(kernel_name, &attr) ||
            (i == 0 && (attr.config & 0xff00ffff) != first_config)) {
            print_error("%s on %s is '%s'\n", names[i], pmu, kernel_name);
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
        uint64_t first_config; /* counter mask, unit mask and event */
    } cpus[] = {
        {"GenuineIntel-6-63", "hsw_ep", 0x1000860},       {"GenuineIntel-6-79", "bdw_ep", 0x1000860},
        {"GenuineIntel-6-85", "skx", 0x1000860},          {"GenuineIntel-6-106", "icx", 0x1000860},
        {"GenuineIntel-6-143", "spr", 0x1000820},         {"AuthenticAMD-23-49", "amd64_fam17h_zen2", 0x4843},
        {"AuthenticAMD-25-1", "amd64_fam19h_zen3", 0x5f}, {"AuthenticAMD-25-17", "amd64_fam19h_zen4", 0x5f},
    };
    for (size_t i = 0; i < REGUL_COUNT(cpus); i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!libpfm_knows(cpus[i].pmu, calib_events_for(cpus[i].cpu_id), cpus[i].first_config));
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
        cmocka_unit_test(an_unknown_cpu_gets_the_generic_events),
        cmocka_unit_test(libpfm_encodes_every_candidate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
