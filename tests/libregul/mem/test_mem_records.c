/* Decoding, on records laid out as perf_event_open(2) says. The data sources are those of the kernel's
 * arch/x86/events/intel/ds.c and amd/ibs.c, in Linux 6.1 and 6.12. */
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/mem/sampler.h"
#include "tests/helpers/unit.h"

#define RING_BYTES 512
#define S PERF_MEM_S
#define LOAD_HIT (S(OP, LOAD) | S(LVL, HIT))
#define REMOTE S(REMOTE, REMOTE)
#define NUMBER(level) ((uint64_t)(level) << PERF_MEM_LVLNUM_SHIFT) /* for those that older headers lack */

struct fake {
    struct perf_event_mmap_page control;
    uint64_t words[RING_BYTES / 8];
};

struct hardware_sample {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time, addr;
    uint32_t cpu, reserved;
    uint64_t weight, data_src;
};

static uint64_t spare[REGUL_MAX_RECORD / 8];

static struct regul_ring open_fake(struct fake *fake, enum regul_source_kind kind, uint64_t position)
{
    *fake = (struct fake){.control = {.data_head = position, .data_tail = position}};
    return (struct regul_ring){
        .control = &fake->control,
        .data = (const char *)fake->words,
        .size = RING_BYTES,
        .tail = position,
        .kind = kind,
        .accesses = REGUL_MEM_READS | (kind == REGUL_SOURCE_IBS ? REGUL_MEM_WRITES : 0),
        .fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
                  PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC};
}

static void append(struct fake *fake, const void *record, size_t size)
{
    for (size_t i = 0; i < size; i++)
        memcpy((char *)fake->words + fake->control.data_head++ % RING_BYTES, (const char *)record + i, 1);
}

static void append_sample(struct fake *fake, uint64_t time_ns, uint64_t source, uint16_t mode)
{
    struct hardware_sample sample = {{PERF_RECORD_SAMPLE, mode | PERF_RECORD_MISC_EXACT_IP, sizeof sample},
                                     0x401000,
                                     7,
                                     8,
                                     time_ns,
                                     0x7f00aa55,
                                     3,
                                     0,
                                     250,
                                     source};
    append(fake, &sample, sizeof sample);
}

static void append_words(struct fake *fake, uint32_t type, uint16_t size, uint64_t first, uint64_t second)
{
    struct {
        struct perf_event_header header;
        uint64_t words[3];
    } record = {{type, 0, size}, {first, second}};
    append(fake, &record, MIN(MAX(size, 8), sizeof record));
}

static bool take(struct regul_ring *ring, struct regul_perf_record *record)
{
    regul_ring_refresh(ring);
    bool found = regul_ring_peek(ring, record, spare);
    if (found)
        regul_ring_skip(ring, record);
    regul_ring_release(ring);
    return found;
}

static void a_sample_survives_every_wrap_around(void **state)
{
    (void)state;
    for (uint64_t position = (UINT64_C(1) << 32) - 80; position <= UINT64_C(1) << 32; position += 8) {
        struct fake fake;
        struct regul_ring ring = open_fake(&fake, REGUL_SOURCE_PEBS, position);
        struct regul_perf_record record;
        append_sample(&fake, 99, LOAD_HIT | S(LVLNUM, L2), PERF_RECORD_MISC_USER);
        assert_true(take(&ring, &record));
        const struct regul_mem_sample *got = &record.sample;
        assert_true(got->instruction == 0x401000 && record.pid == 7 && got->thread == 8 &&
                    got->time_ns == 99);
        assert_true(got->address == 0x7f00aa55 && got->cpu == 3 && got->latency_cycles == 250);
        assert_true(got->level == REGUL_MEM_L2 && got->access == REGUL_MEM_READS);
        assert_false(take(&ring, &record));
        assert_int_equal(fake.control.data_tail, fake.control.data_head);
    }
}

static void losses_are_counted_and_unknown_records_skipped(void **state)
{
    (void)state;
    struct fake fake;
    struct regul_ring ring = open_fake(&fake, REGUL_SOURCE_PEBS, RING_BYTES - 16);
    struct regul_perf_record record;
    append_words(&fake, PERF_RECORD_LOST, 24, 1234, 17);
    append_words(&fake, PERF_RECORD_LOST_SAMPLES, 16, 5, 0);
    append_words(&fake, PERF_RECORD_THROTTLE, 32, 0, 0);
    append_words(&fake, 999, 32, 0, 0);
    append_words(&fake, PERF_RECORD_SAMPLE, 24, 0, 0); /* too short */
    append_sample(&fake, 42, LOAD_HIT, PERF_RECORD_MISC_USER);
    assert_true(take(&ring, &record) && record.sample.time_ns == 42);
    assert_true(ring.lost_records == 17 && ring.lost_samples == 5 && ring.throttles == 1);
    append_words(&fake, PERF_RECORD_SAMPLE, 0, 0, 0);
    assert_false(take(&ring, &record));
    assert_true(ring.lost_samples == 6 && fake.control.data_tail == fake.control.data_head);
}

static void levels_are_decoded_for_each_driver(void **state)
{
    (void)state;
    static const struct {
        uint64_t source;
        int level, remote;
    } cases[] = {
        {S(OP, LOAD) | S(LVL, MISS) | S(LVLNUM, L3), REGUL_MEM_UNKNOWN, 0},
        {LOAD_HIT | S(LVL, L1) | S(LVLNUM, L1), REGUL_MEM_L1, 0},
        {LOAD_HIT | S(LVL, LFB) | S(LVLNUM, LFB), REGUL_MEM_FILL_BUFFER, 0},
        {LOAD_HIT | S(LVL, L3) | S(LVLNUM, L3) | S(SNOOP, HITM), REGUL_MEM_L3, 0},
        {LOAD_HIT | S(LVL, LOC_RAM) | S(LVLNUM, RAM), REGUL_MEM_RAM, 0},
        {LOAD_HIT | S(LVL, UNC) | S(LVLNUM, NA), REGUL_MEM_OTHER, 0},
        /* Broadwell */
        {LOAD_HIT | S(LVL, REM_CCE1) | REMOTE | S(LVLNUM, L3), REGUL_MEM_OTHER_CACHE, 1},
        {LOAD_HIT | S(LVL, REM_RAM1) | REMOTE | S(LVLNUM, L3), REGUL_MEM_RAM, 1},
        /* Skylake */
        {LOAD_HIT | S(LVLNUM, RAM) | REMOTE, REGUL_MEM_RAM, 1},
        {LOAD_HIT | S(LVLNUM, ANY_CACHE) | REMOTE, REGUL_MEM_OTHER_CACHE, 1},
        {S(OP, STORE) | S(LVL, L1) | S(LVL, HIT) | S(LVLNUM, NA), REGUL_MEM_L1, 0},
        {S(OP, STORE) | S(LVL, L1) | S(LVL, MISS) | S(LVLNUM, NA), REGUL_MEM_UNKNOWN, 0},
        {LOAD_HIT | S(LVLNUM, L4) | S(SNOOP, HIT), REGUL_MEM_OTHER_CACHE, 0},
        {LOAD_HIT | S(LVLNUM, PMEM) | REMOTE | S(SNOOP, HIT), REGUL_MEM_OTHER, 1},
        /* Lion Cove: L2's miss buffer, the memory-side cache, and a modified line beyond L3 */
        {LOAD_HIT | NUMBER(5), REGUL_MEM_FILL_BUFFER, 0},
        {LOAD_HIT | NUMBER(6), REGUL_MEM_OTHER_CACHE, 0},
        {S(OP, LOAD) | S(LVL, MISS) | S(LVL, L3) | S(LVLNUM, L3) | S(SNOOP, HITM), REGUL_MEM_OTHER_CACHE, 0},
        /* IBS in Linux 6.1, which gives only the bits for caches and RAM */
        {LOAD_HIT | S(LVL, L3) | S(LVL, REM_CCE1), REGUL_MEM_L3, 0},
        {LOAD_HIT | S(LVL, REM_CCE1), REGUL_MEM_OTHER_CACHE, 0},
        {LOAD_HIT | S(LVL, REM_CCE2), REGUL_MEM_OTHER_CACHE, 1},
        {LOAD_HIT | S(LVL, LOC_RAM), REGUL_MEM_RAM, 0},
        {LOAD_HIT | S(LVL, REM_RAM1), REGUL_MEM_RAM, 1},
        {S(OP, LOAD) | S(LVL, NA), REGUL_MEM_UNKNOWN, 0},
        /* Values from a real IBS, as perf printed them in the posting of its BPF sample filter */
        {0x49080142, REGUL_MEM_L1, 0},
        {0x51080242, REGUL_MEM_FILL_BUFFER, 0},
        {0x49080442, REGUL_MEM_L2, 0},
        {0x51088842, REGUL_MEM_L3, 0},
        /* Zen 3 and older */
        {LOAD_HIT | S(LVL, L3) | S(LVL, REM_CCE1) | S(LVLNUM, ANY_CACHE) | S(HOPS, 0), REGUL_MEM_L3, 0},
        {LOAD_HIT | S(LVL, UNC) | NUMBER(8), REGUL_MEM_OTHER, 0},
        /* Zen 4 */
        {LOAD_HIT | S(LVL, L3) | S(LVLNUM, L3) | S(SNOOP, HITM), REGUL_MEM_L3, 0},
        {S(OP, LOAD) | NUMBER(9) | REMOTE | S(HOPS, 1), REGUL_MEM_OTHER, 1}, /* CXL */
        {LOAD_HIT | S(LVL, REM_CCE1) | S(LVLNUM, ANY_CACHE) | REMOTE | S(HOPS, 0), REGUL_MEM_OTHER_CACHE, 0},
        {LOAD_HIT | S(LVL, REM_CCE2) | S(LVLNUM, ANY_CACHE) | REMOTE | S(HOPS, 1), REGUL_MEM_OTHER_CACHE, 1},
        {LOAD_HIT | S(LVL, REM_RAM1) | S(LVLNUM, RAM) | REMOTE | S(HOPS, 1), REGUL_MEM_RAM, 1},
        {S(OP, LOAD) | S(LVLNUM, PMEM), REGUL_MEM_OTHER, 0},
    };
    struct fake fake;
    struct regul_ring ring = open_fake(&fake, REGUL_SOURCE_PEBS, 0);
    struct regul_perf_record record;
    for (size_t i = 0; i < REGUL_COUNT(cases); i++) {
        append_sample(&fake, i, cases[i].source, PERF_RECORD_MISC_USER);
        assert_true(take(&ring, &record));
        if (record.sample.level != cases[i].level || record.sample.remote != cases[i].remote)
            fail_msg("case %zu: level %d, remote %d", i, record.sample.level, record.sample.remote);
    }
}

static void ibs_keeps_only_the_programs_loads_and_stores(void **state)
{
    (void)state;
    struct fake fake;
    struct regul_ring ring = open_fake(&fake, REGUL_SOURCE_IBS, 0);
    struct regul_perf_record record;
    append_sample(&fake, 1, S(OP, NA), PERF_RECORD_MISC_USER);
    append_sample(&fake, 2, S(OP, LOAD), PERF_RECORD_MISC_KERNEL);
    append_sample(&fake, 3, S(OP, STORE), PERF_RECORD_MISC_USER);
    append_sample(&fake, 4, S(OP, LOAD), PERF_RECORD_MISC_USER);
    assert_true(take(&ring, &record) && record.sample.time_ns == 3 &&
                record.sample.access == REGUL_MEM_WRITES);
    assert_true(take(&ring, &record) && record.sample.time_ns == 4 &&
                record.sample.access == REGUL_MEM_READS);
}

static bool expect_next(void *context, const struct regul_perf_record *record)
{
    uint64_t *next = context;
    assert_int_equal(record->sample.time_ns, (*next)++);
    return true;
}

static void buffers_are_merged_in_the_order_of_time(void **state)
{
    (void)state;
    struct fake fakes[3];
    struct regul_stream streams[3], *queue[3];
    for (int i = 0; i < 3; i++)
        streams[i].ring = open_fake(&fakes[i], REGUL_SOURCE_PEBS, 0);
    for (uint64_t time_ns = 1; time_ns <= 12; time_ns++)
        append_sample(&fakes["210022101120"[time_ns - 1] - '0'], time_ns, LOAD_HIT, PERF_RECORD_MISC_USER);
    struct regul_sampler sampler = {.streams = streams, .count = 3, .queue = queue};
    uint64_t next = 1;
    regul_sampler_drain(&sampler, 8, expect_next, &next);
    assert_int_equal(next, 8);
    regul_sampler_drain(&sampler, UINT64_MAX, expect_next, &next);
    assert_int_equal(next, 13);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_survives_every_wrap_around),
        cmocka_unit_test(losses_are_counted_and_unknown_records_skipped),
        cmocka_unit_test(levels_are_decoded_for_each_driver),
        cmocka_unit_test(ibs_keeps_only_the_programs_loads_and_stores),
        cmocka_unit_test(buffers_are_merged_in_the_order_of_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
