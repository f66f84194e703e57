#include "libregul/policy/balance.h"

#include "libregul/base/util.h"
#include "libregul/policy/candidates.h"

struct regul_part regul_balance_part(int rank, int ranks, int cores)
{
    int first = rank * cores / ranks;
    return (struct regul_part){first, MAX((rank + 1) * cores / ranks - first, 1)};
}

/* The cores that the team needs in order to finish its shares in one round less. */
static int cores_for_fewer_rounds(int team, int cores)
{
    return regul_rounds(team, regul_rounds(team, cores) - 1) - cores;
}

static int one_core(int team, int cores)
{
    (void)team;
    (void)cores;
    return 1;
}

/* Gives out the free cores in steps, each to the rank that has the fewest. Returns those that are left. */
static int give_out(const struct regul_rank_demand *demands, int ranks, short *cores, int free_cores,
                    int (*step)(int team, int cores))
{
    for (;;) {
        int neediest = REGUL_NO_RANK;
        for (int rank = 0; rank < ranks; rank++)
            if (!demands[rank].lends && cores[rank] < demands[rank].team &&
                (neediest == REGUL_NO_RANK || cores[rank] < cores[neediest]) &&
                step(demands[rank].team, cores[rank]) <= free_cores)
                neediest = rank;
        if (neediest == REGUL_NO_RANK)
            return free_cores;
        int more = step(demands[neediest].team, cores[neediest]);
        cores[neediest] = (short)(cores[neediest] + more);
        free_cores -= more;
    }
}

int regul_balance(const struct regul_rank_demand *demands, int ranks, int cores, short *users)
{
    short counts[REGUL_MAX_CORES];
    int free_cores = cores, borrowers = 0;
    for (int core = 0; core < cores; core++)
        users[core] = REGUL_NO_RANK;
    for (int rank = 0; rank < ranks; rank++) {
        struct regul_part part = regul_balance_part(rank, ranks, cores);
        counts[rank] = (short)part.count;
        for (int core = part.first; !demands[rank].lends && core < part.first + part.count; core++) {
            free_cores -= users[core] == REGUL_NO_RANK;
            users[core] = (short)rank;
        }
    }
    /* A core that saves no round still helps dynamic loops and long calls. */
    free_cores = give_out(demands, ranks, counts, free_cores, cores_for_fewer_rounds);
    give_out(demands, ranks, counts, free_cores, one_core);

    /* Ranks and cores are both taken in order, which keeps the borrowed cores fairly near. */
    for (int rank = 0, core = 0; rank < ranks; rank++) {
        int borrowed = counts[rank] - regul_balance_part(rank, ranks, cores).count;
        borrowers += borrowed > 0;
        for (; borrowed > 0; core++)
            if (users[core] == REGUL_NO_RANK) {
                users[core] = (short)rank;
                borrowed--;
            }
    }
    return borrowers;
}

double regul_balance_speedup(int team, int own_cores, int cores)
{
    return (double)regul_rounds(team, own_cores) / regul_rounds(team, cores);
}
