/* Discovery, on the sysfs trees of real CPUs. The encodings are those of the kernel's arch/x86/events. */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "libregul/mem/sources.h"
#include "libregul/sys/nodes.h"
#include "tests/helpers/scratch.h"

#define BOTH (REGUL_MEM_READS | REGUL_MEM_WRITES)

static char root[32];
static struct regul_source sources[REGUL_MAX_SOURCES];
static struct regul_traffic_counter counters[16];
static int counter_count;

/* A leading '@' in the name stands for the folder of the event sources. */
static void put_sysfs(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sys/%s%s", root, name[0] == '@' ? REGUL_PMU_FOLDER : "",
             name + (name[0] == '@'));
    char line[256];
    snprintf(line, sizeof line, "%s\n", text);
    put(path, line);
}

static int keep_counter(void *context, const struct regul_traffic_counter *counter)
{
    (void)context;
    counters[counter_count++] = *counter;
    return 0;
}

static int discover(const char *machine)
{
    char line[256], name[128], text[128];
    snprintf(line, sizeof line, "tests/cases/memory/%s.sysfs", machine);
    FILE *file = fopen(line, "r");
    assert_non_null(file);
    while (fgets(line, sizeof line, file))
        if (line[0] != '#' && sscanf(line, "%127s %127s", name, text) == 2)
            put_sysfs(name, text);
    fclose(file);
    counter_count = 0;
    regul_traffic_counters(keep_counter, NULL);
    return regul_sources_find(&(struct regul_mem_options){.accesses = BOTH}, sources);
}

static void assert_pebs(int index, unsigned type, uint64_t config, uint64_t leader, int cpus)
{
    const struct regul_source *source = &sources[index];
    assert_int_equal(source->kind, REGUL_SOURCE_PEBS);
    assert_int_equal(source->accesses, index % 2 ? REGUL_MEM_WRITES : REGUL_MEM_READS);
    assert_int_equal(source->attr.type, type);
    assert_int_equal(source->attr.config, config);
    assert_int_equal(source->attr.config1, index % 2 ? 0 : 30);
    assert_true(source->attr.precise_ip == 2 && source->attr.exclude_kernel);
    assert_int_equal(source->has_leader ? source->leader.config : 0, leader);
    assert_int_equal(CPU_COUNT(&source->cpus), cpus);
}

static void assert_traffic(int count, uint64_t reads, uint64_t writes)
{
    int writing = 0;
    assert_int_equal(counter_count, count);
    for (int i = 0; i < count; i++) {
        assert_int_equal(counters[i].attr.config, counters[i].writes ? writes : reads);
        assert_true(counters[i].bytes_per_count == 64);
        writing += counters[i].writes;
    }
    assert_int_equal(writing, count / 2);
}

static void skylake(void **state)
{
    (void)state;
    assert_int_equal(discover("skylake"), 2);
    assert_pebs(0, 4, 0x01cd, 0, 8);
    assert_pebs(1, 4, 0x82d0, 0, 8);
    assert_traffic(8, 0x0304, 0x0c04);
    struct regul_nodes nodes;
    regul_nodes_read(&nodes);
    assert_true(nodes.count == 2 && nodes.of_cpu[5] == 0 && nodes.of_cpu[6] == 1);
    assert_true(counters[0].cpu == 0 && counters[1].cpu == 2);
}

static void sapphire_rapids(void **state)
{
    (void)state;
    assert_int_equal(discover("sapphire_rapids"), 2);
    assert_pebs(0, 4, 0x01cd, 0x8203, 4);
    assert_pebs(1, 4, 0x02cd, 0, 4);
    assert_traffic(2, 0xcf05, 0xf005);
}

static void alder_lake(void **state)
{
    (void)state;
    assert_int_equal(discover("alder_lake"), 4);
    assert_pebs(0, 4, 0x01cd, 0x8203, 8);
    assert_pebs(1, 4, 0x02cd, 0, 8);
    assert_pebs(2, 10, 0x05d0, 0, 4);
    assert_pebs(3, 10, 0x06d0, 0, 4);
    assert_true(CPU_ISSET(8, &sources[2].cpus) && !CPU_ISSET(8, &sources[0].cpus));
    assert_traffic(2, 0x20ff, 0x30ff);
}

static void zen4(void **state)
{
    (void)state;
    assert_int_equal(discover("zen4"), 1);
    const struct perf_event_attr *attr = &sources[0].attr;
    assert_true(sources[0].kind == REGUL_SOURCE_IBS && sources[0].accesses == BOTH);
    assert_true(attr->type == 11 && attr->config == 1 << 19 && !attr->exclude_kernel && !attr->exclude_hv);
    assert_traffic(2, 0x10a, 0x20a);

    put_sysfs("@/ibs_op/format/swfilt", "config2:0");
    regul_sources_find(&(struct regul_mem_options){.accesses = REGUL_MEM_READS, .period = 10007}, sources);
    assert_true(attr->config2 == 1 && attr->exclude_kernel && attr->sample_period == 10000);

    struct perf_event_attr split = {0};
    assert_true(regul_pmu_terms("cpu", "event=0x1c2,umask=3", &split));
    assert_int_equal(split.config, UINT64_C(0x1000003c2));
    assert_false(regul_pmu_terms("cpu", "umask=0x100", &split));
}

static void a_virtual_machine(void **state)
{
    (void)state;
    put_sysfs("@/cpu/type", "4");
    assert_int_equal(regul_mem_available(), REGUL_MEM_FAULTS);
    struct regul_mem_options options = {.accesses = REGUL_MEM_READS, .min_latency_cycles = 2};
    assert_int_equal(regul_sources_find(&options, sources), -EINVAL);
}

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/regul-sysfs-XXXXXX");
    return mkdtemp(root) ? setenv("REGUL_ROOT", root, 1) : -1;
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define ON_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {ON_TREE(skylake), ON_TREE(sapphire_rapids), ON_TREE(alder_lake),
                                       ON_TREE(zen4), ON_TREE(a_virtual_machine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
