#include "report/trace/sorter.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/run/heap.h"
#include "report/trace/scratch.h"

#define RUN_RECORDS ((size_t)1 << 17)
#define WRITTEN_AT_ONCE 2048
#define MERGE_BYTES ((size_t)4 << 20) /* shared among the runs */
#define LEAST_READ 32
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

struct tag {
    uint64_t key;
    uint32_t record, analyser;
};

struct run {
    struct extent extent;
    int64_t analyser;
};

struct source {
    struct extent extent;
    int64_t done;
    char *buffer, *at, *end;
};

struct head {
    int64_t key;
    size_t source;
};

struct sorter {
    size_t size, count;
    int analysers;
    char *records;
    struct tag *tags, *spare;
    LIST(struct run) runs;
    LIST(struct source) sources;
    struct head *heap;
    size_t heads, buffer_size;
    bool reading; /* the first head's record has been handed out */
};

static int64_t key_of(const void *record)
{
    int64_t key;
    memcpy(&key, record, sizeof key);
    return key;
}

struct sorter *sorter_new(size_t record_size, int analysers)
{
    struct sorter *sorter = heap_alloc(1, sizeof *sorter);
    sorter->size = record_size;
    sorter->analysers = analysers;
    sorter->records = heap_alloc(RUN_RECORDS + WRITTEN_AT_ONCE, record_size);
    sorter->tags = heap_alloc(RUN_RECORDS, sizeof(struct tag));
    sorter->spare = heap_alloc(RUN_RECORDS, sizeof(struct tag));
    return sorter;
}

static size_t digit_of(const struct tag *tag, bool by_analyser, int shift)
{
    return (by_analyser ? tag->analyser : tag->key) >> shift & (DIGITS - 1);
}

/* A radix sort by the key or the analyser. No value has a bit set above the highest bit of range. */
static void sort_by(struct sorter *sorter, bool by_analyser, uint64_t range)
{
    for (int shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {0};
        struct tag *from = sorter->tags, *to = sorter->spare;
        for (size_t i = 0; i < sorter->count; i++)
            places[digit_of(&from[i], by_analyser, shift) + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < sorter->count; i++)
            to[places[digit_of(&from[i], by_analyser, shift)]++] = from[i];
        sorter->tags = to;
        sorter->spare = from;
    }
}

static void sort_tags(struct sorter *sorter)
{
    int64_t least = INT64_MAX;
    uint64_t range = 0;
    for (size_t i = 0; i < sorter->count; i++)
        least = MIN(least, (int64_t)sorter->tags[i].key);
    for (size_t i = 0; i < sorter->count; i++)
        range |= sorter->tags[i].key -= (uint64_t)least;
    sort_by(sorter, false, range);
    sort_by(sorter, true, sorter->analysers - 1);
}

/* Writes one sorted run for each analyser that has records. */
static void spill(struct sorter *sorter)
{
    sort_tags(sorter);
    char *staged = sorter->records + RUN_RECORDS * sorter->size;
    for (size_t i = 0, count; i < sorter->count; i += count) {
        const struct tag *tags = &sorter->tags[i];
        for (count = 0;
             count < WRITTEN_AT_ONCE && i + count < sorter->count && tags[count].analyser == tags->analyser;
             count++)
            memcpy(staged + count * sorter->size, sorter->records + tags[count].record * sorter->size,
                   sorter->size);
        struct extent extent = scratch_append(SCRATCH_RECORDS, staged, count * sorter->size);
        if (i > 0 && tags[-1].analyser == tags->analyser)
            LIST_LAST(sorter->runs)->extent.size += extent.size;
        else
            *LIST_APPEND(sorter->runs) = (struct run){extent, tags->analyser};
    }
    sorter->count = 0;
}

void sorter_add(struct sorter *sorter, const void *record, int analyser)
{
    memcpy(sorter->records + sorter->count * sorter->size, record, sorter->size);
    sorter->tags[sorter->count] = (struct tag){key_of(record), sorter->count, analyser};
    if (++sorter->count == RUN_RECORDS)
        spill(sorter);
}

static bool refill(const struct sorter *sorter, struct source *source)
{
    size_t size = MIN(sorter->buffer_size, (size_t)(source->extent.size - source->done));
    scratch_read(&source->extent, source->done, source->buffer, size);
    source->done += size;
    source->at = source->buffer;
    source->end = source->buffer + size;
    return size > 0;
}

static bool precedes(const struct head *a, const struct head *b)
{
    return (a->key < b->key) | ((a->key == b->key) & (a->source < b->source));
}

static void sift_down(struct sorter *sorter, size_t place)
{
    struct head *heap = sorter->heap, head = heap[place];
    for (size_t child; (child = 2 * place + 1) < sorter->heads; place = child) {
        child += child + 1 < sorter->heads && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &head))
            break;
        heap[place] = heap[child];
    }
    heap[place] = head;
}

static void free_input(struct sorter *sorter)
{
    free(sorter->records);
    free(sorter->tags);
    free(sorter->spare);
    free(sorter->runs.at);
    sorter->records = NULL;
    sorter->tags = sorter->spare = NULL;
    sorter->runs.at = NULL;
}

void sorter_start_reading(struct sorter *sorter, int self)
{
    spill(sorter);
    size_t count = sorter->runs.count;
    struct run *runs = scratch_share(sorter->runs.at, &count, sizeof *runs);
    free_input(sorter);
    for (size_t i = 0; i < count; i++)
        if (runs[i].analyser == self)
            LIST_APPEND(sorter->sources)->extent = runs[i].extent;
    free(runs);
    sorter->heads = sorter->sources.count;
    sorter->buffer_size = MAX(MERGE_BYTES / sorter->size / MAX(sorter->heads, 1), LEAST_READ) * sorter->size;
    sorter->records = heap_alloc(sorter->heads, sorter->buffer_size);
    sorter->heap = heap_alloc(sorter->heads, sizeof *sorter->heap);
    for (size_t i = sorter->heads; i-- > 0;) {
        struct source *source = &sorter->sources.at[i];
        source->buffer = sorter->records + i * sorter->buffer_size;
        refill(sorter, source);
        sorter->heap[i] = (struct head){key_of(source->at), i};
        sift_down(sorter, i);
    }
}

const void *sorter_next(struct sorter *sorter)
{
    if (sorter->reading && sorter->heads) {
        struct source *source = &sorter->sources.at[sorter->heap->source];
        source->at += sorter->size;
        if (source->at < source->end || refill(sorter, source))
            sorter->heap->key = key_of(source->at);
        else
            *sorter->heap = sorter->heap[--sorter->heads];
        sift_down(sorter, 0);
    }
    sorter->reading = true;
    return sorter->heads ? sorter->sources.at[sorter->heap->source].at : NULL;
}

void sorter_free(struct sorter *sorter)
{
    free_input(sorter);
    free(sorter->sources.at);
    free(sorter->heap);
    free(sorter);
}
