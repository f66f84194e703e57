/* "decode FIELDS" passes the perf records on its standard input through a small ring and regul's decoder.
 * FIELDS is their sample_type. It prints a line for each sample that is kept, and then the losses. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "libregul/mem/records.h"

enum {
    RING_BYTES = 8192
};

static struct perf_event_mmap_page control;
static uint64_t words[RING_BYTES / 8], spare[REGUL_MAX_RECORD / 8];

static bool write_record(void)
{
    union {
        struct perf_event_header header;
        uint64_t words[RING_BYTES / 8];
    } record;
    if (fread(&record.header, sizeof record.header, 1, stdin) != 1)
        return false;
    size_t count = record.header.size / 8;
    if (count == 0 || count > RING_BYTES / 8 || fread(record.words + 1, 8, count - 1, stdin) != count - 1)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < count; i++, control.data_head += 8)
        words[control.data_head % RING_BYTES / 8] = record.words[i];
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    struct regul_ring ring = {.control = &control,
                              .data = (const char *)words,
                              .size = RING_BYTES,
                              .kind = REGUL_SOURCE_PEBS,
                              .accesses = REGUL_MEM_READS,
                              .fields = strtoull(argv[1], NULL, 0)};
    while (write_record()) {
        regul_ring_refresh(&ring);
        for (struct regul_perf_record record; regul_ring_peek(&ring, &record, spare);) {
            const struct regul_mem_sample *sample = &record.sample;
            printf("%" PRIu64 ",%d,%d,%" PRIx64 ",%d,%" PRIx64 ",%u,%s,%d\n", sample->time_ns, record.pid,
                   sample->thread, sample->instruction, sample->cpu, sample->address, sample->latency_cycles,
                   regul_mem_level_name(sample->level), sample->remote);
            regul_ring_skip(&ring, &record);
        }
        regul_ring_release(&ring);
    }
    printf("%" PRIu64 " lost, %" PRIu64 " throttled\n", ring.lost_samples, ring.throttles);
}
