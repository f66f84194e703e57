/* Prints the places of a team that grows now and then. libgomp places a team of more threads than places
 * differently in its first and second call. */
#include "tests/cases/case.h"

#define CALLS_OF_A_SIZE 20
#define LARGEST_TEAM 6

int main(void)
{
    for (int call = 0; call < (LARGEST_TEAM - 1) * CALLS_OF_A_SIZE; call++) {
        int team = 2 + call / CALLS_OF_A_SIZE, places[LARGEST_TEAM];
#pragma omp parallel num_threads(team)
        places[omp_get_thread_num()] = omp_get_place_num();
        for (int number = 0; number < team; number++)
            printf("%d%c", places[number], number == team - 1 ? '\n' : ' ');
    }
}
