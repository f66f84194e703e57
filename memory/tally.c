#include "memory/tally.h"

#include <stdlib.h>
#include <string.h>

void tally_init(struct tally *tally)
{
    *tally = (struct tally){.regions = TABLE_OF(struct sampled_region),
                            .touches = TABLE_OF(struct touch),
                            .uses = TABLE_OF(struct use),
                            .lines = heap_alloc(TALLY_LINES, sizeof *tally->lines)};
}

void tally_free(struct tally *tally)
{
    table_clear(&tally->regions);
    table_clear(&tally->touches);
    table_clear(&tally->uses);
    free(tally->lines);
}

static void add_thread(uint64_t *threads, int label)
{
    int bit = label + MAX_THREAD_LABEL;
    threads[bit / 64] |= UINT64_C(1) << bit % 64;
}

int tally_thread_count(const uint64_t threads[static THREAD_SET_WORDS])
{
    int count = 0;
    for (int i = 0; i < THREAD_SET_WORDS; i++)
        count += __builtin_popcountll(threads[i]);
    return count;
}

/* The lines form a direct-mapped cache. One that has several writers is never evicted. */
static void add_write(struct tally *tally, const struct access *access)
{
    uint64_t address = access->sample.address, number = address / LINE_BYTES;
    struct line fresh = {
        .key = {access->range.value, access->region, number, access->range.serial, access->pid},
        .offset = (int64_t)(number * LINE_BYTES - access->range.origin)};
    uint64_t hash = (number + (uintptr_t)access->region + access->pid) * UINT64_C(0x9e3779b97f4a7c15);
    struct line *line = &tally->lines[(hash >> 32) % TALLY_LINES];
    if (memcmp(&line->key, &fresh.key, sizeof fresh.key) != 0) {
        if (tally_thread_count(line->threads) > 1)
            return;
        *line = fresh;
    }
    int16_t *writer = &line->writers[address % LINE_BYTES * LINE_WORDS / LINE_BYTES];
    int16_t own = (int16_t)(access->thread + MAX_THREAD_LABEL + 1);
    line->same_word |= *writer && *writer != own;
    *writer = own;
    line->writes++;
    add_thread(line->threads, access->thread);
}

static void add_use(struct tally *tally, const struct access *access)
{
    const struct regul_mem_sample *sample = &access->sample;
    struct use *use = table_get(&tally->uses, &(struct use){.key = {access->range.value, access->region}});
    access->region->samples++;
    access->region->latency_cycles += sample->latency_cycles;
    use->latency_cycles += sample->latency_cycles;
    add_thread(use->threads, access->thread);
    if (sample->access & REGUL_MEM_WRITES) {
        use->writes++;
        if (access->exact)
            add_write(tally, access);
    } else {
        use->reads++;
        use->levels[sample->level]++;
    }
    /* A hit in the core's own caches counts as neither local nor remote, wherever its page lies. */
    bool cached = sample->level >= REGUL_MEM_L1 && sample->level <= REGUL_MEM_L3;
    bool by_page = !cached && sample->level != REGUL_MEM_OTHER_CACHE && sample->node >= 0 && access->exact;
    if (sample->remote || (by_page && sample->node != sample->cpu_node))
        use->remote++;
    else if (by_page || sample->level == REGUL_MEM_RAM || sample->level == REGUL_MEM_OTHER_CACHE)
        use->local++;
}

void tally_add(struct tally *tally, const struct access *access)
{
    struct structure *structure = access->range.value;
    bool fault = access->sample.access == REGUL_MEM_FAULTS;
    tally->faults += access->faults;
    tally->accesses += !fault;
    if (!fault)
        add_use(tally, access);
    if (!access->touched_bytes) { /* a page faults again on its first write, or for NUMA balancing */
        add_thread(structure->users, access->thread);
        return;
    }
    struct touch *touch =
        table_get(&tally->touches,
                  &(struct touch){.key = {structure, access->region, access->thread, access->sample.node}});
    touch->bytes += access->touched_bytes;
    structure->touched_bytes += access->touched_bytes;
}
