/* Lets a rank sleep before a blocking collective call, until the ranks on its node that it would wait for
 * have come to that call. The call itself stays as it is, so its result does too, and no message is added.
 *
 * The ranks count their calls of each kind in the table. Should they ever count differently, a wait times out
 * once, and no rank waits in this way again. Only the thread that started MPI may count. struct
 * regul_balancer describes the functions. */
#pragma once

#include "libregul/ipc/balancer.h"

uint64_t rank_collective_arrive(uint64_t kind);
bool rank_collective_await(const struct regul_collective *call, uint64_t number);
void rank_collective_check(const struct regul_collective *call, uint64_t number);
void rank_collective_stop(void);
