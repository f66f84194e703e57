/* Figures and places as a report words them. Each result is a value that needs no freeing. */
#ifndef REGUL_REPORT_RUN_WORDS_H
#define REGUL_REPORT_RUN_WORDS_H

#include <jansson.h>
#include <stdio.h>

#include "report/run/cube.h"

#define WORDS_WIDTH 80

struct words {
    char text[256];
};

struct words words_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Three digits and a unit, such as "12.5 ms". */
struct words words_time(double seconds);

struct words words_percent(double part, double whole);

/* "1 rank" or "2 ranks". */
struct words words_count(long long count, const char *one, const char *several);

/* "thread 1", "rank 2" or "rank 2, thread 1". */
struct words words_thread(const struct cube *cube, uint32_t thread);

/* A JSON object's name, file and line, as "smooth at grid.c:40", in at most that many columns. */
struct words words_place(const json_t *place, int width);

/* Cuts the middle out of text that is too wide. */
struct words words_shorten(const char *text, int width);

/* Writes text as lines that fit the width, the first after one margin and the rest after another. */
void words_wrap(FILE *out, const char *first_margin, const char *margin, const char *text);

/* A member of a JSON object, or "" or 0 if it has none of that type. */
const char *text_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);

/* A JSON string of any bytes. */
json_t *json_printable(const char *text);

static inline json_t *json_of_ns(double time_ns)
{
    return json_real(time_ns / 1e9);
}

#endif
