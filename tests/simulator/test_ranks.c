/* Simulates one step of 8 to 64 ranks on a node, with the real division of the cores. A rank has a full team,
 * whose work scales in whole rounds of shares, and lends its cores when it has finished. Changes cost
 * nothing. */
#include <math.h>
#include <stdio.h>

#include "libregul/base/util.h"
#include "libregul/policy/balance.h"
#include "libregul/policy/candidates.h"
#include "tests/helpers/unit.h"

#define MOST_RANKS 64

static double one_heavy(int rank, int ranks)
{
    return rank == ranks / 3 ? 4 : 1;
}

static double slope(int rank, int ranks)
{
    return 1 + (double)rank / ranks;
}

static double scattered(int rank, int ranks)
{
    (void)ranks;
    return 0.5 + (rank * 37 % 17) / 16.0;
}

static double speed(int team, int cores)
{
    return cores > 0 ? (double)team / regul_rounds(team, cores) : 0;
}

static double balanced_time(double (*load)(int, int), int ranks, int cores)
{
    struct regul_rank_demand demands[MOST_RANKS];
    double left[MOST_RANKS], time = 0;
    for (int rank = 0; rank < ranks; rank++) {
        demands[rank] = (struct regul_rank_demand){false, (short)cores};
        left[rank] = load(rank, ranks);
    }
    for (;;) {
        short users[REGUL_MAX_CORES];
        int counts[MOST_RANKS] = {0};
        regul_balance(demands, ranks, cores, users);
        for (int core = 0; core < cores; core++)
            if (users[core] != REGUL_NO_RANK)
                counts[users[core]]++;
        double until_next = INFINITY;
        for (int rank = 0; rank < ranks; rank++)
            if (!demands[rank].lends)
                until_next = fmin(until_next, left[rank] / speed(cores, counts[rank]));
        if (isinf(until_next))
            return time;
        time += until_next;
        for (int rank = 0; rank < ranks; rank++)
            if (!demands[rank].lends)
                demands[rank].lends = (left[rank] -= until_next * speed(cores, counts[rank])) < 1e-9;
    }
}

static void balancing_comes_near_the_ideal(void **state)
{
    (void)state;
    const struct {
        const char *name;
        double (*of)(int, int);
    } loads[] = {{"one rank with four times the work", one_heavy},
                 {"a slope from 1 to 2", slope},
                 {"scattered from 0.5 to 1.5", scattered}};
    printf("%-34s %5s %5s %9s %6s\n", "Simulated time over fixed parts", "Ranks", "Cores", "Balanced",
           "Ideal");
    for (size_t i = 0; i < REGUL_COUNT(loads); i++)
        for (int ranks = 8; ranks <= MOST_RANKS; ranks *= 2) {
            int cores = ranks < 32 ? 64 : 256;
            double most = 0, sum = 0;
            for (int rank = 0; rank < ranks; rank++) {
                most = fmax(most, loads[i].of(rank, ranks));
                sum += loads[i].of(rank, ranks);
            }
            double fixed = most * ranks / cores, ideal = sum / cores,
                   balanced = balanced_time(loads[i].of, ranks, cores);
            printf("%-34s %5d %5d %9.2f %6.2f\n", loads[i].name, ranks, cores, balanced / fixed,
                   ideal / fixed);
            assert_true(balanced >= ideal * 0.999 && balanced <= ideal * 1.05);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(balancing_comes_near_the_ideal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
