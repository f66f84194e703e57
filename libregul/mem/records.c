#include "libregul/mem/records.h"

#include <string.h>

#include "libregul/base/util.h"

/* Newer than some kernel headers. */
#define LVLNUM_L2_MISS_BUFFER 0x05
#define LVLNUM_MEMORY_SIDE_CACHE 0x06
#define LVLNUM_L0 0x07

struct fields {
    const uint64_t *next, *end;
    uint64_t present;
};

/* Past the end it gives 0, and leaves next beyond end. */
static uint64_t take(struct fields *fields, uint64_t field)
{
    if (!(fields->present & field))
        return 0;
    return fields->next++ < fields->end ? fields->next[-1] : 0;
}

static void split(uint64_t word, int32_t *first, int32_t *second)
{
    int32_t halves[2];
    memcpy(halves, &word, sizeof halves);
    *first = halves[0];
    *second = halves[1];
}

static enum regul_mem_level level_by_number(union perf_mem_data_src source)
{
    switch (source.mem_lvl_num) {
    case LVLNUM_L0:
    case PERF_MEM_LVLNUM_L1:
        return REGUL_MEM_L1;
    case LVLNUM_L2_MISS_BUFFER:
    case PERF_MEM_LVLNUM_LFB:
        return REGUL_MEM_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return REGUL_MEM_L2;
    case PERF_MEM_LVLNUM_L3:
        return source.mem_remote ? REGUL_MEM_OTHER_CACHE : REGUL_MEM_L3;
    case PERF_MEM_LVLNUM_L4:
    case LVLNUM_MEMORY_SIDE_CACHE:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return REGUL_MEM_OTHER_CACHE;
    case PERF_MEM_LVLNUM_RAM:
        return REGUL_MEM_RAM;
    case 0:
    case PERF_MEM_LVLNUM_NA:
        return REGUL_MEM_UNKNOWN;
    default:
        return REGUL_MEM_OTHER;
    }
}

/* Where a driver gives both the bits and the number, the bits say more: an L3 hit on Zen 3 or older has the
 * number of "any cache", and remote RAM before Skylake can have that of L3. */
static enum regul_mem_level find_level(union perf_mem_data_src source)
{
    static const struct {
        unsigned bits;
        enum regul_mem_level level;
    } by_bits[] = {
        {PERF_MEM_LVL_L1, REGUL_MEM_L1},
        {PERF_MEM_LVL_LFB, REGUL_MEM_FILL_BUFFER},
        {PERF_MEM_LVL_L2, REGUL_MEM_L2},
        {PERF_MEM_LVL_L3, REGUL_MEM_L3},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, REGUL_MEM_OTHER_CACHE},
        {PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, REGUL_MEM_RAM},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, REGUL_MEM_OTHER},
    };
    /* A miss names a level that did not serve the access. Only a snoop can then tell what did. */
    if (source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT))
        return source.mem_snoop & PERF_MEM_SNOOP_HITM ? REGUL_MEM_OTHER_CACHE : REGUL_MEM_UNKNOWN;
    for (size_t i = 0; i < REGUL_COUNT(by_bits); i++)
        if (source.mem_lvl & by_bits[i].bits)
            return by_bits[i].level;
    return level_by_number(source);
}

/* AMD reports another core complex of the same node as remote with 0 hops, which is local here. */
static bool is_remote(union perf_mem_data_src source)
{
    return source.mem_remote
               ? source.mem_hops != PERF_MEM_HOPS_0
               : source.mem_lvl & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE2);
}

const char *regul_mem_level_name(int level)
{
    static const char *const names[] = {"unknown", "L1",          "fill buffer", "L2",
                                        "L3",      "other cache", "RAM",         "other"};
    return names[level > 0 && level < (int)REGUL_COUNT(names) ? level : 0];
}

static bool describe_access(const struct regul_ring *ring, struct regul_perf_record *record)
{
    struct regul_mem_sample *sample = &record->sample;
    union perf_mem_data_src source = {.val = sample->source};
    if (ring->kind == REGUL_SOURCE_IBS)
        sample->access &= (source.mem_op & PERF_MEM_OP_LOAD ? REGUL_MEM_READS : 0) |
                          (source.mem_op & PERF_MEM_OP_STORE ? REGUL_MEM_WRITES : 0);
    sample->level = find_level(source);
    sample->remote = is_remote(source);
    return sample->access && sample->address &&
           (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static bool decode_sample(const struct regul_ring *ring, struct fields *fields,
                          struct regul_perf_record *record)
{
    struct regul_mem_sample *sample = &record->sample;
    int32_t unused;
    sample->instruction = take(fields, PERF_SAMPLE_IP);
    split(take(fields, PERF_SAMPLE_TID), &record->pid, &sample->thread);
    sample->time_ns = take(fields, PERF_SAMPLE_TIME);
    sample->address = take(fields, PERF_SAMPLE_ADDR);
    split(take(fields, PERF_SAMPLE_CPU), &sample->cpu, &unused);
    uint64_t abi = take(fields, PERF_SAMPLE_REGS_USER);
    if (abi == PERF_SAMPLE_REGS_ABI_64)
        record->registers = fields->next;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        fields->next += __builtin_popcountll(ring->register_mask);
    uint64_t weight = take(fields, PERF_SAMPLE_WEIGHT);
    sample->latency_cycles = MIN(weight, UINT32_MAX);
    sample->source = take(fields, PERF_SAMPLE_DATA_SRC);
    record->page_bytes = take(fields, PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->access = ring->accesses;
    if (fields->next > fields->end || (unsigned)sample->cpu >= CPU_SETSIZE)
        return false;
    return !(ring->fields & PERF_SAMPLE_DATA_SRC) || describe_access(ring, record);
}

/* Returns whether the record is of interest. Losses and throttling are only counted. */
static bool decode(struct regul_ring *ring, struct regul_perf_record *record)
{
    const uint64_t *words = (const uint64_t *)(record->header + 1);
    size_t count = record->header->size / sizeof *words - 1;
    switch (record->header->type) {
    case PERF_RECORD_SAMPLE:
        return decode_sample(ring, &(struct fields){words, words + count, ring->fields}, record);
    case PERF_RECORD_LOST:
        ring->lost_records += count >= 2 ? words[1] : 0;
        ring->loss_report_bytes += record->header->size;
        return false;
    case PERF_RECORD_LOST_SAMPLES:
        ring->lost_samples += count >= 1 ? words[0] : 0;
        return false;
    case PERF_RECORD_THROTTLE:
        ring->throttles++;
        return false;
    default: /* these end with the thread, the time and the CPU */
        record->sample.time_ns = count >= 3 ? words[count - 2] : 0;
        return count >= 3 && ring->kind == REGUL_SOURCE_TASKS;
    }
}

void regul_ring_refresh(struct regul_ring *ring)
{
    /* Acquires the records that the kernel wrote before it moved the head. */
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool regul_ring_peek(struct regul_ring *ring, struct regul_perf_record *record,
                     uint64_t spare[static REGUL_MAX_RECORD / 8])
{
    while (ring->tail != ring->head) {
        size_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
        const struct perf_event_header *header = (const struct perf_event_header *)(ring->data + offset);
        size_t size = header->size;
        if (size == 0 || size % sizeof *header || size > MIN(ring->head - ring->tail, ring->size)) {
            ring->tail = ring->head; /* nothing tells where the next record begins */
            ring->lost_samples++;
            break;
        }
        if (size <= REGUL_MAX_RECORD) {
            if (size > before_end) {
                memcpy(mempcpy(spare, header, before_end), ring->data, size - before_end);
                header = (const struct perf_event_header *)spare;
            }
            *record = (struct regul_perf_record){.header = header, .kind = ring->kind};
            if (decode(ring, record))
                return true;
        }
        ring->tail += size;
    }
    return false;
}

void regul_ring_release(struct regul_ring *ring)
{
    const uint64_t least_room = 256; /* a fault's sample and the record of a loss take less together */
    uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->control->data_tail;
    ring->was_full |= used + least_room > ring->size;
    /* Orders the reading of the records before the kernel's next writes to their space. */
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
