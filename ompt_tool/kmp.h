/* What the wrappers of libomp's own interface share. */
#ifndef REGUL_KMP_H
#define REGUL_KMP_H

#include "ompt_tool/wrapper.h"

/* The start of the compiler's description of a construct. */
struct kmp_location {
    int32_t reserved, flags;
};

/* The runtime's number for the calling thread. */
static inline int32_t kmp_thread_id(struct kmp_location *location)
{
    int32_t (*ask)(struct kmp_location *) = loader_target(ENTRY___kmpc_global_thread_num);
    return ask ? ask(location) : 0;
}

#endif
