/* The tile configuration of Intel's AMX. Like the floating-point mode it belongs to a thread, and libraries
 * set it once and remember that in thread-local data. The tiles' contents do not outlast a function call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* As LDTILECFG reads it. All zeros means that there is none. */
struct cpu_tiles {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
};

extern bool cpu_has_tiles;

void cpu_find_tiles(void);

/* These two need a processor that has tiles. The first returns whether it has changed what was stored. */
bool cpu_save_tiles(struct cpu_tiles *tiles);
void cpu_load_tiles(const struct cpu_tiles *tiles);

/* Prepares the calling thread to return from a signal frame that another thread has received. */
void cpu_admit_tiles(const ucontext_t *context);
