/* Sums the daemon's rows of usage by user, by program or by both, and prints them to standard output. */
#pragma once

#include "libregul/ipc/requests.h"

struct usage_table {
    bool by_user, by_program;
    int first_day, last_day;
    struct regul_usage *rows, total; /* the rows' names point into the daemon's reply */
    size_t count;
};

void usage_table_add(struct usage_table *table, const struct regul_usage *usage);

/* Merges the rows that belong together, and sorts them by the time saved. */
void usage_table_finish(struct usage_table *table);

void usage_table_print(const struct usage_table *table);
void usage_table_print_csv(const struct usage_table *table);
void usage_table_print_json(const struct usage_table *table);
