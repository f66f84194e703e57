#include "report/trace/spool.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_RECORDS 2048

void spool_add(struct spool *spool, const void *record)
{
    if (!spool->tail)
        spool->tail = heap_alloc(BLOCK_RECORDS, spool->size);
    memcpy(spool->tail + spool->count++ % BLOCK_RECORDS * spool->size, record, spool->size);
    if (spool->count % BLOCK_RECORDS == 0)
        *LIST_APPEND(spool->blocks) =
            scratch_append(SCRATCH_RECORDS, spool->tail, BLOCK_RECORDS * spool->size);
}

const void *spool_at(struct spool *spool, int64_t index)
{
    int64_t block = index / BLOCK_RECORDS;
    size_t offset = index % BLOCK_RECORDS * spool->size;
    if (block == (int64_t)spool->blocks.count)
        return spool->tail + offset;
    __typeof__(&spool->cached[0]) cached = &spool->cached[block % SPOOL_CACHED_BLOCKS];
    if (!cached->records || cached->block != block) {
        if (!cached->records)
            cached->records = heap_alloc(BLOCK_RECORDS, spool->size);
        scratch_read(&spool->blocks.at[block], 0, cached->records, BLOCK_RECORDS * spool->size);
        cached->block = block;
    }
    return cached->records + offset;
}

void spool_free(struct spool *spool)
{
    for (int i = 0; i < SPOOL_CACHED_BLOCKS; i++)
        free(spool->cached[i].records);
    free(spool->blocks.at);
    free(spool->tail);
}
