/* Stands in for LLVM's header, as far as ompt_tool/interpose/ompt.c uses it. OpenMP 5.0 fixes these values
 * and layouts for every runtime. */
#pragma once

#include <stdint.h>

typedef union {
    uint64_t value;
    void *ptr;
} ompt_data_t;

typedef struct ompt_frame_t ompt_frame_t;

typedef enum {
    ompt_scope_begin = 1,
    ompt_scope_end = 2,
} ompt_scope_endpoint_t;

enum {
    ompt_callback_parallel_begin = 3,
    ompt_callback_parallel_end = 4,
    ompt_callback_implicit_task = 7,
    ompt_set_always = 5,
    ompt_task_implicit = 0x2,
    ompt_parallel_league = 0x40000000,
};

typedef void (*ompt_callback_t)(void);
typedef int (*ompt_set_callback_t)(int event, ompt_callback_t callback);
typedef ompt_callback_t (*ompt_function_lookup_t)(const char *name);

typedef struct {
    int (*initialize)(ompt_function_lookup_t lookup, int device, ompt_data_t *data);
    void (*finalize)(ompt_data_t *data);
    ompt_data_t data;
} ompt_start_tool_result_t;
