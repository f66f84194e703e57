#include "memory/attribution.h"

#include <unistd.h>

#include "libregul/base/util.h"
#include "memory/operand.h"

#define SEARCH_PER_FAULT 16 /* pages. Threads that take pages in turn have their samples close together */
#define HEADER_BYTES 16     /* an allocator's header before a block, which faults in its first page */

int attribution_open(struct attribution *attribution)
{
    int result = reader_open(&attribution->reader);
    if (result < 0)
        return result;
    spaces_init(&attribution->spaces, attribution->reader.journal);
    tally_init(&attribution->tally);
    regul_nodes_read(&attribution->nodes);
    return 0;
}

void attribution_close(struct attribution *attribution)
{
    tally_free(&attribution->tally);
    spaces_free(&attribution->spaces);
    reader_close(&attribution->reader);
}

static void tally_batch(struct attribution *attribution)
{
    struct access *batch = attribution->batch;
    size_t count = attribution->batched;
    uintptr_t addresses[ATTRIBUTION_BATCH];
    int nodes[ATTRIBUTION_BATCH];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        addresses[i] = batch[i].sample.address;
    regul_nodes_locate(&attribution->nodes, batch[0].pid, count, addresses, nodes);
    for (size_t i = 0; i < count; i++) {
        batch[i].sample.node = (int16_t)nodes[i];
        batch[i].sample.cpu_node = attribution->nodes.of_cpu[batch[i].sample.cpu];
        tally_add(&attribution->tally, &batch[i]);
    }
    attribution->batched = 0;
}

static bool apply_journal(struct attribution *attribution, uint64_t until_ns)
{
    struct journal_event event;
    enum reader_result result;
    while ((result = reader_next(&attribution->reader, until_ns, &event)) == READER_EVENT)
        spaces_apply_event(&attribution->spaces, &event);
    return result != READER_STALLED;
}

void attribution_catch_up(struct attribution *attribution, uint64_t time_ns)
{
    apply_journal(attribution, time_ns);
    tally_batch(attribution);
}

static struct sampled_region *find_region(struct attribution *attribution,
                                          const struct sampled_process *process,
                                          const struct sampled_thread *thread, uint64_t time_ns)
{
    uint64_t address = thread->team == THREAD_NO_TEAM ? 0
                       : thread->team == THREAD_TEAM_UNKNOWN
                           ? READER_OVERWRITTEN
                           : reader_region(&attribution->reader, thread->team, time_ns);
    struct code code = spaces_find_code(process, address);
    if (!code.object)
        code.address = address != 0;
    return table_get(&attribution->tally.regions, &code);
}

static bool find_operand(const struct regul_perf_record *record, struct code code, struct access *access)
{
    struct interrupt_state at = {.instruction = record->sample.instruction, .registers = record->registers};
    struct operand operand;
    at.code = code.object ? object_code(code.object, code.address, &at.before, &at.after) : NULL;
    if (!at.code || !at.registers || !operand_find(&at, &operand))
        return false;
    access->sample.address = operand.address;
    access->sample.access = operand.writes ? REGUL_MEM_WRITES : REGUL_MEM_READS;
    access->exact = operand.exact;
    return true;
}

/* Marks the page if it lies in the range. Returns its bytes there, or 0 if it had been touched. */
static uint64_t touch_page(struct sampled_process *process, const struct range *range, uint64_t page,
                           uint64_t size)
{
    bool first = page < range->end && page + size > range->start && spaces_touch(process, page);
    return first ? MIN(page + size, range->end) - MAX(page, range->start) : 0;
}

/* Sets touched_bytes if the fault is a first touch. A sample that stands for several faults counts for as
 * many untouched pages near it. munmap is not reported, so in a stack or another mapping every fault counts
 * as a first touch, unless it repeats the thread's last fault (a write after a read). */
static void measure_touch(struct sampled_process *process, struct sampled_thread *thread,
                          const struct regul_perf_record *record, struct access *access)
{
    const struct structure *structure = access->range.value;
    uint64_t size = record->page_bytes ? record->page_bytes : (uint64_t)getpagesize();
    uint64_t page = access->sample.address - access->sample.address % size;
    bool again = thread->faulted_page == page;
    thread->faulted_page = page;
    access->faults = record->period;
    if (structure->key.kind > STRUCTURE_NAMED) {
        access->touched_bytes = again ? 0 : size * record->period;
        return;
    }
    uint64_t pages = 0, steps = 1 + (record->period - 1) * SEARCH_PER_FAULT;
    for (uint64_t step = 0; step < steps && pages < record->period; step++) {
        uint64_t distance = (step + 1) / 2 * size;
        uint64_t bytes =
            touch_page(process, &access->range, step % 2 ? page - distance : page + distance, size);
        access->touched_bytes += bytes;
        pages += bytes > 0;
    }
}

/* Drops samples in regul, and those in the OpenMP runtime, which mostly come from spin-waiting. */
static void take_sample(struct attribution *attribution, const struct regul_perf_record *record)
{
    struct sampled_process *process = table_find(&attribution->spaces.processes, &record->pid);
    struct sampled_thread *thread = process ? table_find(&process->threads, &record->sample.thread) : NULL;
    if (!thread)
        return;
    struct code code = spaces_find_code(process, record->sample.instruction);
    if (code.object && code.object->role != OBJECT_PROGRAM)
        return;
    struct access access = {
        .sample = record->sample, .pid = record->pid, .thread = thread->label, .exact = true};
    attribution->clock_samples += record->kind == REGUL_SOURCE_CLOCK;
    if (record->kind == REGUL_SOURCE_CLOCK && !find_operand(record, code, &access))
        return;
    uint64_t address = access.sample.address;
    bool fault = record->kind == REGUL_SOURCE_FAULTS;
    if (fault && address % getpagesize() < HEADER_BYTES && !ranges_find(&process->blocks, address) &&
        ranges_find(&process->blocks, address + HEADER_BYTES))
        address += HEADER_BYTES;
    access.range = spaces_find_data(&attribution->spaces, process, address);
    access.region = find_region(attribution, process, thread, record->sample.time_ns);
    if (fault)
        measure_touch(process, thread, record, &access);
    if (attribution->batched == ATTRIBUTION_BATCH ||
        (attribution->batched && attribution->batch[0].pid != access.pid))
        tally_batch(attribution);
    attribution->batch[attribution->batched++] = access;
}

bool attribution_take(void *context, const struct regul_perf_record *record)
{
    struct attribution *attribution = context;
    attribution->stalled = !apply_journal(attribution, record->sample.time_ns);
    if (attribution->stalled)
        return false;
    if (record->kind == REGUL_SOURCE_TASKS)
        spaces_apply_record(&attribution->spaces, record);
    else
        take_sample(attribution, record);
    return true;
}
