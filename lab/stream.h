/* Runs a STREAM kernel from calib/ until it is killed. Its working set can be resized while it runs. */
#pragma once

#include <stdatomic.h>

#include "calib/kernels.h"
#include "lab/event.h"

struct lab_stream {
    struct calib_load load;
    int threads;
    int first_cpu; /* the threads are bound to consecutive CPUs from this one; -1 for no binding */
};

/* Shared between the kernel's process and the process that started it. */
struct lab_stream_link {
    _Atomic uint64_t working_set_bytes, moved_bytes;
};

/* Reads a text such as "triad 64M threads=2 delay=8 cpu=0", and checks it. */
bool lab_stream_parse(struct lab_stream *stream, const char *text, char problem[static LAB_PROBLEM_SIZE]);

/* Checks that the CPUs and the memory are available. held_bytes is the working set that it has already. */
bool lab_stream_check(const struct lab_stream *stream, size_t held_bytes,
                      char problem[static LAB_PROBLEM_SIZE]);

/* Writes the text that lab_stream_parse would take. */
void lab_stream_name(const struct lab_stream *stream, char *text, size_t size);

/* Runs forever, or prints an error and exits if it cannot get its memory, threads or CPUs. */
_Noreturn void lab_stream_run(const struct lab_stream *stream, struct lab_stream_link *link);

struct lab_size_text {
    char text[24];
};

/* Such as "48K" or "64M". */
struct lab_size_text lab_size_text(size_t bytes);
