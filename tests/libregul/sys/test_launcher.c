#include <stdlib.h>

#include "libregul/sys/launcher.h"
#include "tests/helpers/unit.h"

static struct regul_launcher read_slurm(const char *step, const char *node, const char *tasks)
{
    clearenv();
    setenv("SLURM_PROCID", "1", 1);
    setenv("SLURM_STEP_NUM_TASKS", "21", 1);
    setenv("SLURM_LOCALID", "1", 1);
    setenv("SLURM_JOB_ID", "7", 1);
    setenv("SLURM_STEP_ID", step, 1);
    setenv("SLURM_NODEID", node, 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", tasks, 1);
    struct regul_launcher launch;
    regul_launcher_read(&launch);
    return launch;
}

static void slurm_lists_the_tasks_of_each_node(void **state)
{
    (void)state;
    assert_int_equal(read_slurm("0", "2", "4(x3),5,2(x2)").node_size, 4);
    assert_int_equal(read_slurm("0", "3", "4(x3),5,2(x2)").node_size, 5);
    assert_int_equal(read_slurm("0", "5", "4(x3),5,2(x2)").node_size, 2);
    assert_int_equal(read_slurm("0", "6", "4(x3),5,2(x2)").node_size, 0);
    assert_int_equal(read_slurm("0", "0", "many").node_size, 0);
}

static void steps_and_nodes_have_keys_of_their_own(void **state)
{
    (void)state;
    uint64_t key = read_slurm("0", "0", "4(x3)").node_key;
    assert_true(key == read_slurm("0", "0", "4(x3)").node_key);
    assert_true(key != read_slurm("1", "0", "4(x3)").node_key);
    assert_true(key != read_slurm("0", "1", "4(x3)").node_key);
}

static void ranks_of_a_launch_without_a_name_do_not_meet(void **state)
{
    (void)state;
    clearenv();
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "2", 1);
    setenv("MPI_LOCALRANKID", "0", 1);
    setenv("MPI_LOCALNRANKS", "2", 1);
    struct regul_launcher launch;
    regul_launcher_read(&launch);
    assert_int_equal(launch.size, 2);
    assert_int_equal(launch.node_size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_lists_the_tasks_of_each_node),
        cmocka_unit_test(steps_and_nodes_have_keys_of_their_own),
        cmocka_unit_test(ranks_of_a_launch_without_a_name_do_not_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
