/* Common code for the wrappers of libomp's own interface. */
#pragma once

#include <stdarg.h>

#include "ompt_tool/interpose/wrapper.h"

/* The start of the compiler's description of a construct. */
struct kmp_location {
    int32_t reserved, flags;
};

/* The clauses that compiled code has announced for the calling thread's next fork. */
extern _Thread_local struct kmp_clauses {
    int threads, binding;
    bool unknown; /* the runtime has been given one that regul does not know */
} pushed_clauses;

/* The runtime's number for the calling thread. The runtime may be NULL. */
static inline int32_t kmp_thread_id(const struct runtime *runtime, struct kmp_location *location)
{
    int32_t (*ask)(struct kmp_location *) = runtime ? runtime->entries[ENTRY___kmpc_global_thread_num] : NULL;
    return ask ? ask(location) : 0;
}

/* Stores the code and then its arguments, padded with NULL to at least CPU_MIN_ARGUMENTS. */
void kmp_collect_words(void **words, void *code, int count, va_list arguments);

/* Gives the runtime the clauses that regul has held back for the next fork. */
void kmp_push_clauses(const struct runtime *runtime, struct kmp_location *location);
