#include <stdlib.h>

#include "libregul/policy/candidates.h"
#include "libregul/policy/placement.h"
#include "tests/helpers/unit.h"

/* Checks that the blocks hold each share once and take no extra round. Returns the shares that change nodes.
 */
static int count_moved(const short *nodes, int size, int count)
{
    short order[REGUL_MAX_CORES], starts[REGUL_MAX_CORES + 1];
    bool seen[REGUL_MAX_CORES] = {0};
    int moved = 0;
    regul_divide_shares(nodes, size, count, order, starts);
    assert_true(order[0] == 0 && starts[0] == 0 && starts[count] == size);
    for (int block = 0; block < count; block++) {
        assert_in_range(starts[block + 1] - starts[block], 1, regul_rounds(size, count));
        for (int place = starts[block]; place < starts[block + 1]; place++) {
            assert_false(seen[order[place]]);
            seen[order[place]] = true;
            moved += nodes[order[place]] != nodes[order[starts[block]]];
        }
    }
    return moved;
}

static void blocks_are_complete_for_any_spread_over_nodes(void **state)
{
    (void)state;
    unsigned seed = 1;
    short nodes[REGUL_MAX_CORES];
    for (int size = 2; size <= 130; size++)
        for (int count = 1; count <= size; count++) {
            int node_count = 1 + rand_r(&seed) % 8;
            for (int share = 0; share < size; share++)
                nodes[share] = (short)(rand_r(&seed) % node_count * 9);
            assert_true(count_moved(nodes, size, count) <=
                        (node_count - 1) * (regul_rounds(size, count) - 1));
        }
}

static void shares_stay_on_their_node_where_the_rounds_allow_it(void **state)
{
    (void)state;
    short nodes[64];
    for (int share = 0; share < 64; share++)
        nodes[share] = (short)((share + 1) % 2);
    static const int counts[] = {2, 4, 6, 8, 16, 22, 32, 48, 62};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        assert_int_equal(count_moved(nodes, 64, counts[i]), 0);
    assert_int_equal(count_moved(nodes, 64, 3), 12);
}

static void nodes_get_cores_in_proportion_to_their_shares(void **state)
{
    (void)state;
    struct regul_node_need nodes[REGUL_MAX_NODES] = {{24, 16, 0}, {8, 16, 0}, {0, 16, 0}};
    regul_allot_cores(nodes, 8, 2);
    assert_true(nodes[0].cores == 6 && nodes[1].cores == 2 && nodes[2].cores == 0);
    regul_allot_cores(nodes, 28, 2);
    assert_true(nodes[0].cores == 16 && nodes[1].cores == 16 && nodes[2].cores == 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_complete_for_any_spread_over_nodes),
        cmocka_unit_test(shares_stay_on_their_node_where_the_rounds_allow_it),
        cmocka_unit_test(nodes_get_cores_in_proportion_to_their_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
