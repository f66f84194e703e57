/* Tests the steps from samples to a memory profile, with simulated latencies and cache levels. */
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "memory/operand.h"
#include "memory/profile.h"
#include "report/output/memory_tables.h"
#include "tests/helpers/unit.h"

static void add_reads(struct collector *collector, const char *name, int count,
                      struct regul_mem_sample sample)
{
    struct structure_key key = {.kind = STRUCTURE_NAMED};
    snprintf(key.name, sizeof key.name, "%s", name);
    struct attribution *attribution = &collector->attribution;
    sample.access = REGUL_MEM_READS;
    struct access access = {.sample = sample,
                            .range.value = table_get(&attribution->spaces.structures, &key),
                            .region = table_get(&attribution->tally.regions, &(struct code){0}),
                            .exact = true};
    while (count-- > 0)
        tally_add(&attribution->tally, &access);
}

static void structures_are_ranked_by_latency_and_not_by_count(void **state)
{
    (void)state;
    static struct collector collector = {.source = REGUL_SOURCE_PEBS};
    assert_int_equal(attribution_open(&collector.attribution), 0);
    collector.attribution.nodes.count = 2;
    typedef struct regul_mem_sample sample;
    add_reads(&collector, "often", 100, (sample){.latency_cycles = 10, .level = REGUL_MEM_L2, .node = 1});
    add_reads(&collector, "far", 15, (sample){.latency_cycles = 300, .level = REGUL_MEM_RAM, .remote = 1});
    add_reads(&collector, "far", 5,
              (sample){.latency_cycles = 300, .level = REGUL_MEM_OTHER_CACHE, .node = 1});
    add_reads(&collector, "near", 15, (sample){.latency_cycles = 200, .level = REGUL_MEM_RAM});
    json_t *profiles = json_pack("[o]", profile_make(&collector, 0)),
           *tables = regul_memory_tables(profiles, 10);
    char *rows = json_dumps(json_object_get(json_array_get(tables, 0), "rows"), JSON_COMPACT);
    assert_string_equal(rows,
                        "[[\"60%\",\"20\",\"0%\",\"1\",\"75%\",\"RAM: 75%, other cache: 25%\",\"named far\"],"
                        "[\"30%\",\"15\",\"0%\",\"1\",\"0%\",\"RAM\",\"named near\"],"
                        "[\"10%\",\"100\",\"0%\",\"1\",\"-\",\"L2\",\"named often\"]]");
    free(rows);
    json_decref(tables);
    json_decref(profiles);
    attribution_close(&collector.attribution);
}

static void a_teams_regions_are_found_until_they_are_overwritten(void **state)
{
    (void)state;
    struct reader reader;
    assert_int_equal(reader_open(&reader), 0);
    struct journal_team *team = &reader.journal->teams[3];
    assert_int_equal(reader_region(&reader, 3, 5), 0);
    for (uint64_t step = 1; step <= JOURNAL_CHANGES + 100; step++) {
        team->changes[team->count % JOURNAL_CHANGES].time_ns = 10 * step;
        team->changes[team->count++ % JOURNAL_CHANGES].code = step;
        if (step == 50)
            assert_true(reader_region(&reader, 3, 9) == 0 && reader_region(&reader, 3, 10) == 1);
    }
    for (uint64_t step = 102; step <= JOURNAL_CHANGES + 100; step += 89)
        assert_true(reader_region(&reader, 3, 10 * step) == step &&
                    reader_region(&reader, 3, 10 * step + 9) == step);
    assert_int_equal(reader_region(&reader, 3, 500), READER_OVERWRITTEN);
    reader_close(&reader);
}

static void a_killed_writer_does_not_block_the_journal(void **state)
{
    (void)state;
    struct reader reader;
    struct journal_event event;
    assert_int_equal(reader_open(&reader), 0);
    reader.journal->head = 2;
    reader.journal->entries[1].event.time_ns = 7;
    reader.journal->entries[1].sequence = 2;
    assert_int_equal(reader_next(&reader, 9, &event), READER_STALLED);
    reader.stalled_since_ns -= REGUL_SECOND;
    assert_int_equal(reader_next(&reader, 6, &event), READER_NONE);
    assert_true(reader_next(&reader, 9, &event) == READER_EVENT && event.time_ns == 7 &&
                reader.journal->lost == 1);
    reader_close(&reader);
}

static void a_range_trims_those_that_it_overlaps(void **state)
{
    struct ranges ranges = {0};
    ranges_put(&ranges, (struct range){10, 50, state, 10, 1});
    ranges_put(&ranges, (struct range){50, 70, state, 50, 2});
    ranges_put(&ranges, (struct range){20, 30, state, 20, 3});
    ranges_put(&ranges, (struct range){.start = 40, .end = 60});
    for (uint64_t address = 0; address < 80; address++) {
        const struct range *range = ranges_find(&ranges, address);
        assert_int_equal(range ? range->serial : 0, "01310020"[address / 10] - '0');
    }
    ranges_clear(&ranges);
}

static void memory_operands_are_decoded(void **state)
{
    (void)state;
    static const uint64_t registers[16] = {0x10, 0x1000, 0x2000, 0x3000, 0x4000, 0x5000, [9] = 0x9000};
    static const struct {
        const char *before, *next;
        uint64_t address;
        bool found, writes, exact;
    } cases[] = {
        {"\x90\x48\x8b\x4c\xc3\x08", "\x90", 0x1088, true, false, true},   /* mov rcx, [rbx + rax * 8 + 8] */
        {"\x8b\x04\x83", "\x90", 0x1000, true, false, false},              /* mov eax, [rbx + rax * 4] */
        {"\x4a\x8b\x04\x08", "\x90", 0x9000, true, false, false},          /* mov rax, [rax + r9] */
        {"\x48\x8b\x1b", "\x90", 0, true, false, false},                   /* mov rbx, [rbx] */
        {"\x48\x8d\x0b", "\x48\x89\x02", 0x3000, true, true, true},        /* lea, and then mov [rdx], rax */
        {"\x90", "\xff\x05\x01\x01\x01\x01", 0x1010907, true, true, true}, /* inc [rip + 0x1010101] */
        {"\x48\x8b\x0b", "\xf3\xaa", 0x5000, true, true, true},            /* rep stosb */
        {"\xff\x13", "\x0f\x1f\x03", 0, false, false, false}, /* call [rbx], and then nop [rbx] */
    };
    for (size_t i = 0; i < REGUL_COUNT(cases); i++) {
        char code[32];
        size_t before = strlen(cases[i].before);
        snprintf(code, sizeof code, "%s%s", cases[i].before, cases[i].next);
        struct operand got = {0};
        bool found = operand_find(&(struct interrupt_state){0x800, (uint8_t *)code + before, before,
                                                            strlen(cases[i].next), registers},
                                  &got);
        if (found != cases[i].found || got.address != cases[i].address || got.writes != cases[i].writes ||
            got.exact != cases[i].exact)
            fail_msg("case %zu: found %d at 0x%llx", i, found, (unsigned long long)got.address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structures_are_ranked_by_latency_and_not_by_count),
        cmocka_unit_test(a_teams_regions_are_found_until_they_are_overwritten),
        cmocka_unit_test(a_killed_writer_does_not_block_the_journal),
        cmocka_unit_test(a_range_trims_those_that_it_overlaps),
        cmocka_unit_test(memory_operands_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
