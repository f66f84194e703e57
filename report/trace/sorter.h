/* Sorts any number of records in a fixed amount of memory, through scratch files. A record begins with its
 * key, an int64_t, and is meant for one peer. Equal keys keep their order, the first peer's first. */
#ifndef REGUL_REPORT_TRACE_SORTER_H
#define REGUL_REPORT_TRACE_SORTER_H

#include <stddef.h>

struct sorter;

struct sorter *sorter_new(size_t record_size, int peers);

void sorter_add(struct sorter *sorter, const void *record, int peer);

/* All peers call it, when they have added their last. Each then reads what was meant for it. */
void sorter_turn(struct sorter *sorter, int self);

/* Returns the next record, which lasts until the next call, or NULL. */
const void *sorter_next(struct sorter *sorter);

void sorter_free(struct sorter *sorter);

#endif
