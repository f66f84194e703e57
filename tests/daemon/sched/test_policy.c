/* The allocation policy, simulated on hwloc's synthetic topologies. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/sched/policy.h"
#include "daemon/sched/speedup.h"
#include "libregul/base/util.h"
#include "tests/helpers/unit.h"

#define MOST 256

static const char *const machines[] = {
    "core:2 pu:1",
    "core:4 pu:2",
    "pack:2 numa:1 l3:1 core:8 pu:1",
    "pack:2 numa:1 l3:4 core:4 pu:2",
    "pack:4 numa:2 l3:2 core:8 pu:2",
    "pack:2 numa:4 l3:4 core:8 pu:1",
};

static struct cpumap map;
static struct policy_user users[4];
static struct policy_program programs[MOST];
static struct policy_job jobs[MOST];
static struct policy policy;
static unsigned short seed[3];

static void begin(const char *machine, int user_count)
{
    if (machine)
        assert_int_equal(cpumap_read(&map, machine, NULL), 0);
    memset(users, 0, sizeof users);
    policy = (struct policy){&map, map.count, users, programs, jobs, user_count, 0, 0};
}

static struct policy_program *add_program(int user, int wanted, int full, float speedup)
{
    programs[policy.program_count] = (struct policy_program){
        .user = user, .claim = {.cores = 1, .wanted_cores = wanted, .full_cores = full, .speedup = speedup}};
    return &programs[policy.program_count++];
}

static struct policy_job *add_job(int user, bool heavy)
{
    jobs[policy.job_count] = (struct policy_job){.user = user, .width = 1, .heavy = heavy, .cpu = -1};
    return &jobs[policy.job_count++];
}

static int between(int least, int most)
{
    return least + (int)(erand48(seed) * (most - least + 1));
}

/* What a simulated program really does, of which the policy sees eight points. */
struct truth {
    enum {
        AMDAHL,
        SATURATES,
        CONTENDS,
        STEPS,
        SHAPES
    } shape;
    double parameter;
};

static double true_speedup(struct truth truth, int cores, int full)
{
    int tasks = full + (int)(truth.parameter * full);
    int waves = (tasks + cores - 1) / cores;
    switch (truth.shape) {
    case AMDAHL:
        return cores / (1 + 0.3 * truth.parameter * truth.parameter * (cores - 1));
    case SATURATES:
        return MIN(cores, 1 + truth.parameter * full / 2);
    case CONTENDS:
        return cores / (1 + 2 * truth.parameter * cores * (cores - 1) / (full * full));
    default:
        return (double)tasks / waves;
    }
}

/* It wants the cores on which it is fastest, as a regulated program does. */
static struct truth add_random_program(void)
{
    struct truth truth = {between(0, SHAPES - 1), erand48(seed)};
    int full = between(2, map.count), wanted = 1;
    for (int cores = 2; cores <= full; cores++)
        if (true_speedup(truth, cores, full) > true_speedup(truth, wanted, full))
            wanted = cores;
    struct regul_claim *claim = &add_program(0, wanted, full, (float)true_speedup(truth, full, full))->claim;
    for (int i = 0; i < REGUL_CURVE_POINTS; i++) {
        int cores = MIN(2 << i, wanted);
        claim->curve[i] = (struct regul_curve_point){cores, (float)true_speedup(truth, cores, full)};
    }
    return truth;
}

/* With truths NULL, it uses the curve that the program reported. */
static double speedup_of(int i, int cores, const struct truth *truths)
{
    const struct regul_claim *claim = &programs[i].claim;
    return truths ? true_speedup(truths[i], cores, claim->full_cores) : speedup_on(claim, cores);
}

/* Dynamic programming over every allocation. */
static double best_throughput(const struct truth *truths)
{
    double best[MOST + 1] = {0};
    for (int i = 0; i < policy.program_count; i++)
        for (int total = policy.capacity; total >= 0; total--) {
            int full = programs[i].claim.full_cores;
            best[total] = -1e9;
            for (int cores = 1; cores <= MIN(total, full); cores++)
                best[total] = MAX(best[total], best[total - cores] + speedup_of(i, cores, truths));
        }
    return best[policy.capacity];
}

static double part_of_best(const struct truth *truths)
{
    double throughput = 0;
    for (int i = 0; i < policy.program_count; i++)
        throughput += speedup_of(i, programs[i].cores, truths);
    return throughput / best_throughput(truths);
}

static void assert_well_placed(void)
{
    int of_cpu[MOST] = {0}, of_core[MOST] = {0}, placed = 0, cores_used = 0, cores = 0;
    for (int cpu = 0; cpu < map.count; cpu++) {
        for (int i = 0; i < policy.program_count; i++)
            of_cpu[cpu] += CPU_ISSET(cpu, &programs[i].cpus);
        for (int i = 0; i < policy.job_count; i++)
            of_cpu[cpu] += jobs[i].run && jobs[i].cpu == cpu;
        assert_in_range(of_cpu[cpu], 0, 1);
        placed += of_cpu[cpu];
        cores += map.cpus[cpu].core == cpu;
        cores_used += of_cpu[cpu] && !of_core[map.cpus[cpu].core]++;
    }
    assert_int_equal(cores_used, MIN(placed, cores));
    for (int i = 0; i < policy.program_count; i++)
        assert_int_equal(CPU_COUNT(&programs[i].cpus), programs[i].cores);
}

static void comes_near_the_best_throughput(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        int near = 0;
        double mean = 0, worst = 1, worst_as_reported = 1;
        for (int round = 0; round < 200; round++) {
            begin(round ? NULL : machines[machine], 1);
            struct truth truths[MOST] = {0};
            for (int i = 0, count = between(2, MIN(map.count, 12)); i < count; i++)
                truths[i] = add_random_program();
            policy_decide(&policy);
            assert_well_placed();
            double part = part_of_best(truths), part_as_reported = part_of_best(NULL);
            mean += part / 200;
            near += part >= 0.95;
            worst = MIN(worst, part);
            worst_as_reported = MIN(worst_as_reported, part_as_reported);
        }
        printf("%s: at worst %.3f of the best on the reported curves; on the true ones %.3f, at worst %.3f, "
               "and within 5%% in %d of 200 sets\n",
               machines[machine], worst_as_reported, mean, worst, near);
        assert_true(worst_as_reported >= 0.95 && mean >= 0.95);
    }
}

static void wastes_no_core_as_programs_change(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        begin(machines[machine], 2);
        for (int i = 0; i < map.count / 2; i++)
            add_job(i % 2, false);
        add_program(0, 1, map.count, 0);
        add_program(1, 1, map.count, 0);
        for (int round = 0; round < 100; round++) {
            programs[round % 2].claim.wanted_cores = between(1, map.count / between(1, 2));
            policy_decide(&policy);
            int used = programs[0].cores + programs[1].cores;
            for (int i = 0; i < policy.job_count; i++)
                used += jobs[i].run;
            int demand = programs[0].claim.wanted_cores + programs[1].claim.wanted_cores + policy.job_count;
            assert_int_equal(used, MIN(demand, map.count));
            assert_well_placed();
        }
    }
}

static void keeps_a_program_within_a_cache_and_heavy_jobs_off_its_node(void **state)
{
    (void)state;
    begin("pack:2 numa:1 l3:2 core:4 pu:1", 1);
    add_program(0, 4, 16, 2)->claim.memory_bound = true;
    for (int i = 0; i < 12; i++)
        add_job(0, i < 10);
    users[0].ready = 5;
    policy_decide(&policy);
    for (int cpu = 0; cpu < 4; cpu++)
        assert_true(CPU_ISSET(cpu, &programs[0].cpus));
    for (int i = 0; i < 12; i++) {
        assert_int_equal(jobs[i].run, i < 8 || i >= 10);
        assert_true(!jobs[i].run || (jobs[i].cpu >= 8) == jobs[i].heavy);
    }
    assert_int_equal(users[0].starts, 2);
}

static void false_claims_take_no_cores_from_other_users(void **state)
{
    (void)state;
    begin("core:12 pu:1", 3);
    for (int i = 0; i < 100; i++)
        add_program(0, 1000, 1000, 60000)->claim.memory_bound = true;
    const struct policy_program *honest = add_program(1, 12, 12, 3);
    for (int i = 0; i < 12; i++)
        add_job(2, true);
    policy_decide(&policy);
    assert_int_equal(honest->granted_cores, 4);
    for (int i = 0; i < 12; i++)
        assert_int_equal(jobs[i].run, i < 4);
}

static void a_scarce_core_goes_to_the_user_who_had_least(void **state)
{
    (void)state;
    begin("core:2 pu:1", 3);
    for (int i = 0; i < 3; i++)
        users[i] = (struct policy_user){.ready = 9, .usage = i == 1 ? 50 : 5};
    policy_decide(&policy);
    for (int i = 0; i < 3; i++)
        assert_int_equal(users[i].starts, i != 1);
}

static void every_program_keeps_a_core_and_a_wide_job_counts_as_wide(void **state)
{
    (void)state;
    begin("core:4 pu:1", 1);
    add_job(0, false)->width = 3;
    add_job(0, false);
    add_program(0, 1, 4, 1);
    policy_decide(&policy);
    assert_true(jobs[0].run && !jobs[1].run);
    policy.capacity = 0;
    jobs[1].overdue = true;
    policy_decide(&policy);
    assert_true(!jobs[0].run && jobs[1].run);
    assert_int_equal(programs[0].granted_cores, 1);
}

static void separate_cores_come_first_even_if_each_cpu_has_its_own_cache(void **state)
{
    (void)state;
    begin("pack:1 l3:1 core:4 l1d:2 pu:1", 1);
    struct policy_program *program = add_program(0, 4, 4, 4);
    policy_decide(&policy);
    for (int core = 0; core < 4; core++)
        assert_true(CPU_ISSET(2 * core, &program->cpus) != CPU_ISSET(2 * core + 1, &program->cpus));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comes_near_the_best_throughput),
        cmocka_unit_test(wastes_no_core_as_programs_change),
        cmocka_unit_test(keeps_a_program_within_a_cache_and_heavy_jobs_off_its_node),
        cmocka_unit_test(separate_cores_come_first_even_if_each_cpu_has_its_own_cache),
        cmocka_unit_test(false_claims_take_no_cores_from_other_users),
        cmocka_unit_test(a_scarce_core_goes_to_the_user_who_had_least),
        cmocka_unit_test(every_program_keeps_a_core_and_a_wide_job_counts_as_wide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
