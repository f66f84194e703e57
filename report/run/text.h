/* Formats figures and source locations for a terminal. Results are printable, and are returned by value. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "report/run/json_values.h"

#define TEXT_WIDTH 80

struct text {
    char text[256];
};

struct text text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool text_begins(const char *text, const char *prefix);

/* Counts UTF-8 characters. */
int text_characters(const char *text);

/* Returns what follows that many characters. */
const char *text_skip(const char *text, int count);

/* Three significant digits and a unit, such as "12.5 ms". */
struct text text_time(double seconds);

struct text text_percent(double part, double whole);

/* "1 rank" or "2 ranks". */
struct text text_count(size_t count, const char *one, const char *several);

/* A JSON object's name, file and line, as "smooth at grid.c:40", in at most that many columns. */
struct text text_place(const json_t *place, int width);

/* Cuts the middle out of text that is too wide. */
struct text text_shorten(const char *text, int width);

/* Wraps text to TEXT_WIDTH. first_margin precedes the first line, and margin each later one. */
void text_wrap(FILE *out, const char *first_margin, const char *margin, const char *text);
