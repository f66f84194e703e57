#include "memory/spaces.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

#define PAGE_BITS 12
#define CHUNK_PAGES 4096
#define ID_BYTES 24 /* the sample_id at the end of a record: thread, time and CPU */

struct touched {
    uint64_t key; /* the chunk's number */
    uint64_t pages[CHUNK_PAGES / 64];
};

struct task_record {
    struct perf_event_header header;
    pid_t pid, parent, thread;
};

struct mapping_record {
    struct perf_event_header header;
    pid_t pid, thread;
    uint64_t start, length, offset;
    char path[];
};

void spaces_init(struct spaces *spaces, struct journal *journal)
{
    *spaces = (struct spaces){.journal = journal,
                              .processes = TABLE_OF(struct sampled_process),
                              .objects = TABLE_OF(struct object),
                              .structures = TABLE_OF(struct structure),
                              .serial = 0};
}

static void end_process(struct spaces *spaces, struct sampled_process *process)
{
    for (int team = 0; team < JOURNAL_TEAMS; team++)
        if (process->teams[team])
            spaces->journal->owners[team] = 0;
    table_clear(&process->threads);
    table_clear(&process->touched);
    ranges_clear(&process->names);
    ranges_clear(&process->blocks);
    ranges_clear(&process->resized);
    ranges_clear(&process->objects);
    ranges_clear(&process->mappings);
    table_remove(&spaces->processes, process);
}

void spaces_free(struct spaces *spaces)
{
    struct sampled_process **list = table_list(&spaces->processes, NULL);
    for (struct sampled_process **process = list; *process; process++)
        end_process(spaces, *process);
    free(list);
    table_clear(&spaces->structures);
    object_close_all(&spaces->objects);
}

static struct structure *get_structure(struct spaces *spaces, const struct structure_key *key)
{
    static const struct structure_key surplus = {STRUCTURE_OTHER, .name = "further structures"};
    if (spaces->structures.count >= MAX_STRUCTURES && !table_find(&spaces->structures, key)) {
        spaces->too_many_structures = true;
        key = &surplus;
    }
    return table_get(&spaces->structures, key);
}

static struct structure *get_named(struct spaces *spaces, enum structure_kind kind, const char *name,
                                   int length)
{
    struct structure_key key = {.kind = kind};
    snprintf(key.name, sizeof key.name, "%.*s", length, name);
    return get_structure(spaces, &key);
}

static void put(struct spaces *spaces, struct ranges *ranges, uint64_t start, uint64_t length, void *value)
{
    ranges_put(ranges, (struct range){start, start + length, value, start, ++spaces->serial});
}

static void start_thread(struct sampled_process *process, pid_t id)
{
    struct sampled_thread *thread = table_get(&process->threads, &id);
    thread->label = -(process->started_threads++ % MAX_THREAD_LABEL);
    thread->team = THREAD_NO_TEAM;
}

static struct sampled_process *start_process(struct spaces *spaces, pid_t pid)
{
    struct sampled_process *process = table_find(&spaces->processes, &pid);
    if (process)
        end_process(spaces, process);
    process = table_get(&spaces->processes, &pid);
    process->threads = TABLE_OF(struct sampled_thread);
    process->touched = TABLE_OF(struct touched);
    start_thread(process, pid);
    return process;
}

static void apply_fork(struct spaces *spaces, const struct task_record *task)
{
    struct sampled_process *parent = table_find(&spaces->processes, &task->parent);
    if (!parent)
        return;
    if (task->pid == task->parent) {
        start_thread(parent, task->thread);
        return;
    }
    struct sampled_process *child = start_process(spaces, task->pid);
    ranges_copy(&child->names, &parent->names);
    ranges_copy(&child->blocks, &parent->blocks);
    ranges_copy(&child->objects, &parent->objects);
    ranges_copy(&child->mappings, &parent->mappings);
}

static void apply_exit(struct spaces *spaces, struct sampled_process *process, pid_t id)
{
    struct sampled_thread *thread = table_find(&process->threads, &id);
    if (thread)
        table_remove(&process->threads, thread);
    if (process->threads.count == 0)
        end_process(spaces, process);
}

static struct structure *describe_mapping(struct spaces *spaces, const char *path)
{
    if (strcmp(path, "[stack]") == 0)
        return get_named(spaces, STRUCTURE_STACK, "main stack", -1);
    if (strcmp(path, "[heap]") == 0)
        return get_named(spaces, STRUCTURE_OTHER, "other heap", -1);
    if (path[0] != '/' || path[1] == '/')
        return get_named(spaces, STRUCTURE_OTHER, "anonymous memory", -1);
    return get_named(spaces, STRUCTURE_FILE, basename(path), -1);
}

/* An executable mapping locates its whole ELF object. The origin of the object's range is its load bias. */
static void apply_mapping(struct spaces *spaces, struct sampled_process *process,
                          const struct mapping_record *mapping)
{
    size_t size = mapping->header.size;
    if (size <= sizeof *mapping + ID_BYTES || !memchr(mapping->path, '\0', size - sizeof *mapping - ID_BYTES))
        return;
    bool data = mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA;
    struct object *object = data ? NULL : object_open(&spaces->objects, mapping->path);
    uint64_t address;
    if (object && object_code_address(object, mapping->offset, &address)) {
        uint64_t bias = mapping->start - address;
        ranges_put(&process->objects,
                   (struct range){bias + object->start, bias + object->end, object, bias, ++spaces->serial});
    }
    put(spaces, &process->mappings, mapping->start, mapping->length, describe_mapping(spaces, mapping->path));
}

void spaces_apply_record(struct spaces *spaces, const struct regul_perf_record *record)
{
    const struct perf_event_header *header = record->header;
    const struct task_record *task = (const struct task_record *)header;
    struct sampled_process *process =
        table_find(&spaces->processes, &task->pid); /* all types start with pid */
    if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
        start_process(spaces, task->pid);
    else if (header->type == PERF_RECORD_FORK)
        apply_fork(spaces, task);
    else if (header->type == PERF_RECORD_EXIT && process)
        apply_exit(spaces, process, task->thread);
    else if (header->type == PERF_RECORD_MMAP && process)
        apply_mapping(spaces, process, (const struct mapping_record *)header);
}

struct code spaces_find_code(const struct sampled_process *process, uint64_t address)
{
    const struct range *range = ranges_find(&process->objects, address);
    return range ? (struct code){range->value, address - range->origin} : (struct code){0};
}

bool spaces_touch(struct sampled_process *process, uint64_t address)
{
    uint64_t page = address >> PAGE_BITS, bit = UINT64_C(1) << page % 64;
    struct touched *chunk = table_get(&process->touched, &(uint64_t){page / CHUNK_PAGES});
    uint64_t *word = &chunk->pages[page % CHUNK_PAGES / 64];
    bool first = !(*word & bit);
    *word |= bit;
    return first;
}

static void forget_touches(struct sampled_process *process, uint64_t start, uint64_t length)
{
    uint64_t page = start >> PAGE_BITS, end = ((start + length - 1) >> PAGE_BITS) + 1;
    while (page < end) {
        struct touched *chunk = table_find(&process->touched, &(uint64_t){page / CHUNK_PAGES});
        uint64_t stop = MIN(end, (page / CHUNK_PAGES + 1) * CHUNK_PAGES);
        for (; chunk && page < stop; page++)
            chunk->pages[page % CHUNK_PAGES / 64] &= ~(UINT64_C(1) << page % 64);
        page = stop;
    }
}

/* Cuts the stack where the runtime calls a region, so that the master and its workers get the same site. */
static struct structure *find_site(struct spaces *spaces, const struct sampled_process *process,
                                   const uint64_t *frames)
{
    struct structure_key key = {.kind = STRUCTURE_HEAP};
    for (int i = 0, count = 0; i < JOURNAL_FRAMES && frames[i]; i++) {
        struct code code = spaces_find_code(process, frames[i]);
        if (!code.object || (count && code.object->role != OBJECT_PROGRAM))
            break;
        if (code.object->role == OBJECT_PROGRAM)
            key.frames[count++] = code;
    }
    return key.frames[0].object ? get_structure(spaces, &key)
                                : get_named(spaces, STRUCTURE_OTHER, "other heap", -1);
}

static void add_block(struct spaces *spaces, struct ranges *ranges, const struct journal_event *event,
                      struct structure *structure)
{
    put(spaces, ranges, event->start, event->length, structure);
    if (structure && structure->key.kind != STRUCTURE_OTHER) {
        structure->blocks++;
        structure->bytes = MAX(structure->bytes, event->length);
    }
}

/* Removes the block at this address, if there is one, and adds it to the other ranges unless those are NULL.
 */
static void move_block(struct ranges *from, struct ranges *to, uint64_t start)
{
    const struct range *block = ranges_find(from, start);
    if (block && to)
        ranges_put(to, *block);
    if (block)
        ranges_put(from, (struct range){.start = block->start, .end = block->end});
}

static void apply_team_member(struct sampled_process *process, const struct journal_event *event)
{
    struct sampled_thread *thread = table_find(&process->threads, &event->member.thread);
    int team = (unsigned)event->member.team < JOURNAL_TEAMS ? event->member.team : THREAD_TEAM_UNKNOWN;
    if (team >= 0)
        process->teams[team] = true;
    if (thread) {
        thread->team = team;
        thread->label = (int)((unsigned)event->member.number % MAX_THREAD_LABEL);
    }
}

void spaces_apply_event(struct spaces *spaces, const struct journal_event *event)
{
    struct sampled_process *process = table_find(&spaces->processes, &event->pid);
    if (!process)
        return;
    switch (event->kind) {
    case JOURNAL_BLOCK:
        forget_touches(process, event->start, event->length);
        add_block(spaces, &process->blocks, event, find_site(spaces, process, event->frames));
        break;
    case JOURNAL_FREE:
        move_block(&process->blocks, NULL, event->start);
        break;
    case JOURNAL_RESIZING:
        move_block(&process->blocks, &process->resized, event->start);
        break;
    case JOURNAL_RESIZE_FAILED:
        move_block(&process->resized, &process->blocks, event->start);
        break;
    case JOURNAL_STACK:
        add_block(spaces, &process->mappings, event, get_named(spaces, STRUCTURE_STACK, "thread stacks", -1));
        break;
    case JOURNAL_NAME:
        add_block(spaces, &process->names, event,
                  event->name[0] ? get_named(spaces, STRUCTURE_NAMED, event->name, sizeof event->name)
                                 : NULL);
        break;
    case JOURNAL_TEAM_MEMBER:
        apply_team_member(process, event);
        break;
    }
}

static struct range find_global(struct spaces *spaces, struct range loaded, uint64_t address)
{
    struct object *object = loaded.value;
    const struct range *variable = object_variable(object, address - loaded.origin);
    if (!variable) {
        loaded.value = get_named(spaces, STRUCTURE_FILE, basename(object->path), -1);
        return loaded;
    }
    struct structure *structure = get_structure(
        spaces, &(struct structure_key){STRUCTURE_GLOBAL, .frames = {{object, variable->start}}});
    structure->blocks = 1;
    structure->bytes = variable->end - variable->start;
    uint64_t start = loaded.origin + variable->start;
    return (struct range){start, start + structure->bytes, structure, start, loaded.serial};
}

struct range spaces_find_data(struct spaces *spaces, const struct sampled_process *process, uint64_t address)
{
    const struct range *range;
    if ((range = ranges_find(&process->names, address)) || (range = ranges_find(&process->blocks, address)))
        return *range;
    if ((range = ranges_find(&process->objects, address)))
        return find_global(spaces, *range, address);
    if ((range = ranges_find(&process->mappings, address)))
        return *range;
    return (struct range){.end = UINT64_MAX,
                          .value = get_named(spaces, STRUCTURE_OTHER, "unknown address", -1)};
}
