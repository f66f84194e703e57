#include "calib/kernels.h"

#include <stdint.h>

#include "libregul/base/util.h"

enum {
    LINE_DOUBLES = 8,
    LINE_BYTES = LINE_DOUBLES * sizeof(double),
    STEP_LINES = 2048
};

const char *const calib_kernel_names[CALIB_KERNEL_COUNT] = {"copy", "scale", "add", "triad"};

/* The empty asm keeps the compiler from removing the chain, and from turning copy into memcpy. */
static inline uint64_t spin(uint64_t chain, int delay)
{
    for (int i = 0; i < delay; i++) {
        chain *= chain;
        __asm__ volatile("" : "+r"(chain));
    }
    return chain;
}

#define KERNEL(name, formula)                                                                                \
    static void name(double *restrict a, const double *restrict b, const double *restrict c, size_t lines,   \
                     int delay)                                                                              \
    {                                                                                                        \
        uint64_t chain = 3;                                                                                  \
        for (; lines > 0; lines--, a += LINE_DOUBLES, b += LINE_DOUBLES, c += LINE_DOUBLES) {                \
            _Pragma("GCC unroll 8") for (int i = 0; i < LINE_DOUBLES; i++) a[i] = (formula);                 \
            chain = spin(chain, delay);                                                                      \
        }                                                                                                    \
    }

/* Near 1, so that values stay finite however often the arrays change roles. */
#define FACTOR 1.0000001

KERNEL(copy, b[i])
KERNEL(scale, FACTOR *b[i])
KERNEL(add, b[i] + c[i])
KERNEL(triad, b[i] + FACTOR * c[i])

static const struct {
    void (*run)(double *restrict a, const double *restrict b, const double *restrict c, size_t lines,
                int delay);
    size_t arrays;
} kernels[CALIB_KERNEL_COUNT] = {{copy, 2}, {scale, 2}, {add, 3}, {triad, 3}};

size_t calib_kernel_step(const struct calib_load *load, struct calib_slice *slice)
{
    size_t arrays = kernels[load->kernel].arrays;
    size_t array_lines = slice->bytes / arrays / LINE_BYTES, stride = array_lines * LINE_DOUBLES;
    size_t step_lines = STEP_LINES / (1 + load->delay / 32);
    for (size_t left = step_lines; left > 0;) {
        slice->next_line %= array_lines;
        size_t lines = MIN(left, array_lines - slice->next_line);
        double *a = slice->memory + slice->next_line * LINE_DOUBLES;
        kernels[load->kernel].run(a, a + stride, a + (arrays - 1) * stride, lines, load->delay);
        slice->next_line += lines;
        left -= lines;
    }
    return step_lines * arrays * LINE_BYTES;
}
