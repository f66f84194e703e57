#include "libregul/policy/placement.h"

#include "libregul/base/util.h"
#include "libregul/policy/candidates.h"

/* The nodes come in the order of their first shares. */
static void sort_by_node(const short *nodes, int size, short *order)
{
    int places[REGUL_MAX_NODES] = {0}, counts[REGUL_MAX_NODES] = {0};
    for (int share = 0; share < size; share++)
        counts[nodes[share]]++;
    for (int share = 0, next = 0; share < size; share++) {
        int node = nodes[share];
        if (counts[node] > 0) {
            places[node] = next;
            next += counts[node];
            counts[node] = 0;
        }
        order[places[node]++] = (short)share;
    }
}

void regul_divide_shares(const short *nodes, int size, int count, short *order, short *starts)
{
    sort_by_node(nodes, size, order);
    int rounds = regul_rounds(size, count), start = 0;
    for (int block = 0, node_end = 0; block < count; block++) {
        while (node_end < size && (node_end <= start || nodes[order[node_end]] == nodes[order[start]]))
            node_end++;
        /* A block takes as many shares as it may, but no more than its node has, unless the later blocks
         * would then be too few. It leaves each of them a share. */
        int later = count - block - 1, most = MIN(rounds, size - start - later), on_node = node_end - start;
        starts[block] = (short)start;
        start += on_node < most && size - node_end <= later * rounds ? on_node : most;
    }
    starts[count] = (short)size;
}

/* Whether a further core would help the first node more than the second. */
static bool needs_more(const struct regul_node_need *first, const struct regul_node_need *second)
{
    if (first->cores == 0 && second->cores == 0)
        return first->shares > second->shares;
    return first->shares * second->cores > second->shares * first->cores;
}

void regul_allot_cores(struct regul_node_need nodes[static REGUL_MAX_NODES], int count, int first)
{
    for (; count > 0; count--) {
        struct regul_node_need *neediest = NULL;
        for (int i = 0; i < REGUL_MAX_NODES; i++) {
            struct regul_node_need *node = &nodes[(first + i) % REGUL_MAX_NODES];
            if (node->cores < node->cpus &&
                (!neediest || (node->shares > 0 && (neediest->shares == 0 || needs_more(node, neediest)))))
                neediest = node;
        }
        if (neediest)
            neediest->cores++;
    }
}
