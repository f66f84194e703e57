#include "ompt_tool/arch/tiles.h"

#include <string.h>

bool cpu_has_tiles;

#if defined(__x86_64__)

#include <cpuid.h>

/* Assemblers from before 2021 lack the names. */
#define LDTILECFG_AT_RAX ".byte 0xc4, 0xe2, 0x78, 0x49, 0x00"
#define STTILECFG_AT_RAX ".byte 0xc4, 0xe2, 0x79, 0x49, 0x00"
#define TILEZERO_TMM0 ".byte 0xc4, 0xe2, 0x7b, 0x49, 0xc0"

#define HAS_AMX_TILE (1 << 24)      /* in EDX of CPUID's leaf 7 */
#define TILE_CONFIG_STATE (1 << 17) /* these two are bits of XCR0 */
#define TILE_DATA_STATE (1 << 18)
#define FRAME_STATES_WORD 59 /* of a signal frame's FXSAVE area: the states that the kernel has room for */

void cpu_find_tiles(void)
{
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        !(d & HAS_AMX_TILE))
        return;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    cpu_has_tiles = a & TILE_CONFIG_STATE && a & TILE_DATA_STATE;
}

static struct cpu_tiles read_tiles(void)
{
    struct cpu_tiles tiles;
    __asm__ volatile(STTILECFG_AT_RAX : "=m"(tiles) : "a"(&tiles));
    return tiles;
}

bool cpu_save_tiles(struct cpu_tiles *tiles)
{
    struct cpu_tiles now = read_tiles();
    bool differs = memcmp(&now, tiles, sizeof now) != 0;
    if (differs)
        *tiles = now;
    return differs;
}

/* Loading is slow, and most threads have no configuration at all. */
void cpu_load_tiles(const struct cpu_tiles *tiles)
{
    struct cpu_tiles now = read_tiles();
    if (memcmp(&now, tiles, sizeof now) != 0)
        __asm__ volatile(LDTILECFG_AT_RAX : : "m"(*tiles), "a"(tiles));
}

/* The kernel makes room for a thread's tiles when it first uses one. Until then it restores only the SSE
 * state from a frame that has them. */
void cpu_admit_tiles(const ucontext_t *context)
{
    if (!cpu_has_tiles ||
        !(((const uint64_t *)context->uc_mcontext.fpregs)[FRAME_STATES_WORD] & TILE_DATA_STATE))
        return;
    cpu_load_tiles(&(struct cpu_tiles){.palette = 1, .row_bytes = {4}, .rows = {1}});
    __asm__ volatile(TILEZERO_TMM0);
}

#else

void cpu_find_tiles(void)
{
}

bool cpu_save_tiles(struct cpu_tiles *tiles)
{
    (void)tiles;
    return false;
}

void cpu_load_tiles(const struct cpu_tiles *tiles)
{
    (void)tiles;
}

void cpu_admit_tiles(const ucontext_t *context)
{
    (void)context;
}

#endif
