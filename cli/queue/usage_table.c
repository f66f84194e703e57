#include "cli/queue/usage_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/queue/job_text.h"
#include "libregul/base/csv.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define USER_COLUMNS 12
#define PROGRAM_COLUMNS 16

static const char *const field_names[REGUL_USAGE_FIGURES] = {
    [REGUL_USAGE_RUN] = "run_seconds",
    [REGUL_USAGE_SAVED] = "saved_seconds",
    [REGUL_USAGE_UNCOMPARED] = "uncompared_seconds",
    [REGUL_USAGE_FREED] = "freed_core_seconds",
    [REGUL_USAGE_RECOVERED] = "recovered_core_seconds",
};

void usage_table_add(struct usage_table *table, const struct regul_usage *usage)
{
    if (!(table->rows = reallocarray(table->rows, table->count + 1, sizeof *usage)))
        abort();
    struct regul_usage *row = memcpy(&table->rows[table->count++], usage, sizeof *usage);
    row->uid = table->by_user ? row->uid : 0;
    row->program = table->by_program ? row->program : "";
    regul_usage_add(&table->total, usage);
}

static int by_name(const void *first, const void *second)
{
    const struct regul_usage *a = first, *b = second;
    return a->uid != b->uid ? (a->uid > b->uid) - (a->uid < b->uid) : strcmp(a->program, b->program);
}

static int by_saving(const void *first, const void *second)
{
    double a = ((const struct regul_usage *)first)->seconds[REGUL_USAGE_SAVED];
    double b = ((const struct regul_usage *)second)->seconds[REGUL_USAGE_SAVED];
    return a != b ? (a < b) - (a > b) : by_name(first, second);
}

void usage_table_finish(struct usage_table *table)
{
    if (!table->count)
        return;
    qsort(table->rows, table->count, sizeof *table->rows, by_name);
    size_t last = 0;
    for (size_t i = 1; i < table->count; i++)
        if (by_name(&table->rows[last], &table->rows[i]) == 0)
            regul_usage_add(&table->rows[last], &table->rows[i]);
        else
            table->rows[++last] = table->rows[i];
    table->count = last + 1;
    qsort(table->rows, table->count, sizeof *table->rows, by_saving);
}

static struct text day_text(int day)
{
    return text_format("%04d-%02d-%02d", day / 10000, day / 100 % 100, day % 100);
}

static struct text time_text(double seconds)
{
    double size = fabs(seconds);
    if (size < 100)
        return text_format("%.1f s", size < 0.05 ? 0 : seconds);
    return size < 6000 ? text_format("%.1f min", seconds / 60)
                       : text_format("%.*f h", size < 3.6e6, seconds / 3600);
}

static void print_name(const char *name, int columns)
{
    struct text shown = text_shorten(name, columns);
    printf("%s%*s ", shown.text, columns - text_characters(shown.text), "");
}

static void print_names(const struct usage_table *table, const char *user, const char *program)
{
    if (table->by_user)
        print_name(user, USER_COLUMNS);
    if (table->by_program)
        print_name(program, PROGRAM_COLUMNS);
}

static void print_figures(const struct regul_usage *row)
{
    bool unknown = fabs(row->seconds[REGUL_USAGE_SAVED]) < 0.05 &&
                   2 * row->seconds[REGUL_USAGE_UNCOMPARED] > row->seconds[REGUL_USAGE_RUN];
    printf("%8" PRId64, row->runs);
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        if (figure != REGUL_USAGE_UNCOMPARED)
            printf(" %9s",
                   figure == REGUL_USAGE_SAVED && unknown ? "unknown" : time_text(row->seconds[figure]).text);
    putchar('\n');
}

void usage_table_print(const struct usage_table *table)
{
    printf("From %s to %s%s\n", day_text(table->first_day).text, day_text(table->last_day).text,
           table->count ? "" : ", the history has no regulated program for you.");
    if (!table->count)
        return;
    print_names(table, "USER", "PROGRAM");
    printf("%8s %9s %9s %9s %9s\n", "RUNS", "TIME", "SAVED", "FREED", "TO JOBS");
    for (const struct regul_usage *row = table->rows; row < table->rows + table->count; row++) {
        print_names(table, job_user_name(row->uid), row->program);
        print_figures(row);
    }
    print_names(table, "Total", table->by_user ? "" : "Total");
    print_figures(&table->total);
    puts("\nSAVED is an estimate against running without regul. FREED is the core time that\n"
         "folding gave up, and TO JOBS is the lent core time that jobs used.");
    if (table->total.seconds[REGUL_USAGE_UNCOMPARED] >= 0.05)
        printf("SAVED leaves out %s of the regions' time, which has no comparison.\n",
               time_text(table->total.seconds[REGUL_USAGE_UNCOMPARED]).text);
}

void usage_table_print_csv(const struct usage_table *table)
{
    printf("%s%sruns", table->by_user ? "uid,user," : "", table->by_program ? "program," : "");
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        printf(",%s", field_names[figure]);
    putchar('\n');
    for (const struct regul_usage *row = table->rows; row < table->rows + table->count; row++) {
        if (table->by_user) {
            printf("%" PRId64 ",", row->uid);
            regul_csv_put_text(stdout, job_user_name(row->uid));
            putchar(',');
        }
        if (table->by_program) {
            regul_csv_put_text(stdout, row->program);
            putchar(',');
        }
        printf("%" PRId64, row->runs);
        for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
            printf(",%.3f", row->seconds[figure]);
        putchar('\n');
    }
}

static json_t *with_figures(json_t *object, const struct regul_usage *row)
{
    json_object_set_new(object, "runs", json_integer(row->runs));
    for (int figure = 0; figure < REGUL_USAGE_FIGURES; figure++)
        json_object_set_new(object, field_names[figure], json_real(row->seconds[figure]));
    return object;
}

void usage_table_print_json(const struct usage_table *table)
{
    json_t *rows = json_array();
    for (const struct regul_usage *row = table->rows; row < table->rows + table->count; row++) {
        json_t *object = json_object();
        if (table->by_user) {
            json_object_set_new(object, "uid", json_integer(row->uid));
            json_object_set_new(object, "user", json_printable(job_user_name(row->uid)));
        }
        if (table->by_program)
            json_object_set_new(object, "program", json_printable(row->program));
        json_array_append_new(rows, with_figures(object, row));
    }
    json_t *document = json_pack("{si ss ss so so}", "version", 1, "since", day_text(table->first_day).text,
                                 "until", day_text(table->last_day).text, "rows", rows, "total",
                                 with_figures(json_object(), &table->total));
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    json_decref(document);
    putchar('\n');
}
