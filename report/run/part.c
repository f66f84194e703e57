#include "report/run/part.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libregul/base/util.h"
#include "libregul/store/region_stats.h"
#include "libregul/store/run_directory.h"

static const size_t least_sizes[LIVE_TYPE_COUNT] = {
    [LIVE_THREAD] = sizeof(struct live_thread), [LIVE_NODE] = sizeof(struct live_node),
    [LIVE_REGION] = sizeof(struct live_region), [LIVE_RUN] = sizeof(struct live_run),
    [LIVE_STEP] = sizeof(struct live_step),     [LIVE_TOPOLOGY] = sizeof(struct live_topology),
};

const void *part_record(const struct part *part, live_ref ref, enum live_type type)
{
    return ref < part->size && ref % LIVE_UNIT == 0 && part->units[ref / LIVE_UNIT].type == type
               ? part->bytes + ref
               : NULL;
}

const void *part_next(const struct part *part, const void *after, enum live_type type)
{
    for (size_t unit = after ? part_unit(part, after) - part->units + 1 : 0; unit < part->size / LIVE_UNIT;
         unit++)
        if (part->units[unit].type == type)
            return part->bytes + unit * LIVE_UNIT;
    return NULL;
}

static bool choice_is_valid(struct live_choice choice)
{
    return choice.way < REGUL_WAY_COUNT && choice.reason < REGUL_WHY_COUNT;
}

static bool node_is_valid(const struct part *part, const struct live_node *node)
{
    const struct live_node *parent = part_record(part, node->parent, LIVE_NODE);
    return node->kind < KIND_COUNT && node->role < ROLE_COUNT && node->thread < part->thread_count &&
           part->threads[node->thread] && node->depth < LIVE_MAX_DEPTH &&
           !node->parent == (node->kind == KIND_PROGRAM) &&
           (node->parent ? parent && node->depth == parent->depth + 1 : node->depth == 0);
}

static bool add_thread(struct part *part, const struct live_thread *thread)
{
    if (thread->index >= part->size / LIVE_UNIT || thread->master > thread->index)
        return false;
    part->threads[thread->index] = thread;
    part->thread_count = MAX(part->thread_count, thread->index + 1);
    return true;
}

/* A record refers only to earlier records, so one pass can check them all. */
static bool check_record(struct part *part, const void *record)
{
    const struct live_head *head = record;
    const struct live_text *text = record;
    const struct live_run *run = record;
    const struct live_decision *decision = record;
    const struct live_communicator *communicator = record;
    const struct live_topology *topology = record;
    if (head->type >= LIVE_TYPE_COUNT || head->size < least_sizes[head->type])
        return false;
    switch (head->type) {
    case LIVE_TEXT:
    case LIVE_NOTE:
        return text->length < head->size - sizeof *text && !text->text[text->length];
    case LIVE_OBJECT:
        return !((const char *)record)[head->size - 1];
    case LIVE_THREAD:
        return add_thread(part, record);
    case LIVE_NODE:
        return node_is_valid(part, record);
    case LIVE_REGION:
        return choice_is_valid(((const struct live_region *)record)->choice);
    case LIVE_RUN:
        return run->way < REGUL_WAY_COUNT && part_record(part, run->region, LIVE_REGION);
    case LIVE_DECISION:
        return choice_is_valid(decision->choice) && part_record(part, decision->region, LIVE_REGION);
    case LIVE_COMMUNICATOR:
    case LIVE_GROUP:
        return communicator->size <= (head->size - sizeof *communicator) / sizeof *communicator->members;
    case LIVE_TOPOLOGY:
        return topology->count >= 0 && topology->count <= LIVE_DIMENSIONS &&
               part_record(part, topology->communicator, LIVE_COMMUNICATOR);
    case LIVE_RMA_WINDOW:
        return part_record(part, ((const struct live_rma_window *)record)->communicator, LIVE_COMMUNICATOR);
    default:
        return true;
    }
}

/* An invalid record is an error only if the process has ended. Otherwise it may be half written. */
static bool index_records(struct part *part)
{
    for (size_t at = sizeof *part->process; at < part->size;) {
        const struct live_head *head = (const void *)(part->bytes + at);
        if (!head->size)
            return true;
        if (head->size % LIVE_UNIT || head->size > part->size - at)
            break;
        if (check_record(part, head))
            part->units[at / LIVE_UNIT].type = head->type;
        else if (!part->running)
            break;
        at += head->size;
    }
    return part->running;
}

static bool read_bytes(struct part *part, const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t size = fstat(fileno(file), &status) == 0 ? MIN((size_t)status.st_size, LIVE_MAX_BYTES) : 0;
    size_t units = size / LIVE_UNIT + 1;
    part->bytes = aligned_alloc(LIVE_UNIT, units * LIVE_UNIT);
    part->units = calloc(units, sizeof *part->units);
    part->threads = calloc(units, sizeof(struct live_thread *));
    bool allocated = part->bytes && part->units && part->threads;
    part->size = allocated ? fread(part->bytes, LIVE_UNIT, units - 1, file) * LIVE_UNIT : 0;
    bool failed = !allocated || ferror(file);
    fclose(file);
    return !failed;
}

bool part_load(struct part *part)
{
    char path[PATH_MAX];
    if (!regul_run_path(path, "%s/live", part->folder) || !read_bytes(part, path))
        return run_fail(part->run, "cannot read %s: %s", path, strerror(errno));
    struct live_process *process = (void *)part->bytes;
    if (part->size < sizeof *process || memcmp(process->magic, LIVE_MAGIC, sizeof process->magic) != 0)
        return run_fail(part->run, "%s is damaged: it has no header", path);
    if (process->version != LIVE_VERSION)
        return run_fail(part->run, "%s has version %u, and this regul reads version %d", path,
                        process->version, LIVE_VERSION);
    part->process = process;
    process->host[sizeof process->host - 1] = '\0';
    if (process->clock_count > REGUL_COUNT(process->clocks) || !index_records(part))
        return run_fail(part->run, "%s is damaged", path);
    part->ended_ns = MAX(process->began_ns, process->ended_ns);
    for (uint32_t i = 0; i < part->thread_count; i++)
        if (part->threads[i])
            part->ended_ns =
                MAX(part->ended_ns, MAX(part->threads[i]->since_ns, part->threads[i]->released_ns));
    return true;
}

void part_free(struct part *part)
{
    free(part->bytes);
    free(part->units);
    free(part->threads);
    json_decref(part->paths);
    json_decref(part->regions);
    json_decref(part->notes);
    json_decref(part->roles);
}

/* Drift between the two clock measurements is corrected only if it exceeds their errors. */
int64_t part_time(const struct part *part, int64_t own_ns)
{
    const struct live_process *process = part->process;
    const struct live_clock *first = &process->clocks[0], *last = &process->clocks[1];
    int64_t offset_ns = process->clock_count ? first->offset_ns : 0,
            drift_ns = last->offset_ns - first->offset_ns;
    if (process->clock_count == 2 && last->at_ns > first->at_ns &&
        llabs(drift_ns) > first->error_ns + last->error_ns)
        offset_ns += (int64_t)((double)drift_ns * (double)(own_ns - first->at_ns) /
                               (double)(last->at_ns - first->at_ns));
    else if (process->clock_count == 2 && last->error_ns < first->error_ns)
        offset_ns = last->offset_ns;
    return own_ns + offset_ns + process->epoch_ns;
}
