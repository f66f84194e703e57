/* Writes a self-contained HTML page: page.html with a style sheet, JSON data and a script embedded in it.
 * Each page also gets page.js and chart.js ahead of its script, and chart.css ahead of its style sheet. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* The script finds the data in pageData, with real numbers rounded to that many digits. Strings in the data
 * may hold any text. See embed.inc for how to turn files into css and script. */
void html_write(FILE *out, const char *css, const char *script, const json_t *data, int digits);
