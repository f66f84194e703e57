/* Without Zydis no instruction is decoded, so a machine without a PMU samples only page faults. */
#include "libregul/base/feature.h"
#include "memory/operand.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

uint64_t operand_registers(void)
{
    regul_feature_refuses("zydis", "the estimate of each array's use");
    return 0;
}

bool operand_find(const struct interrupt_state *at, struct operand *operand)
{
    return false;
}
