/* An external merge sort through scratch files, in a fixed amount of memory. A record begins with its key, an
 * int64_t, and is addressed to one analyser. The sort is stable, with analyser 0's records first. */
#pragma once

#include <stddef.h>

struct sorter;

struct sorter *sorter_new(size_t record_size, int analysers);

void sorter_add(struct sorter *sorter, const void *record, int analyser);

/* Collective, after the last sorter_add. Each analyser then reads the records addressed to it. */
void sorter_start_reading(struct sorter *sorter, int self);

/* Returns the next record, which lasts until the next call, or NULL. */
const void *sorter_next(struct sorter *sorter);

void sorter_free(struct sorter *sorter);
