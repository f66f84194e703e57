/* Bar graphs made of characters. Pure. */
#pragma once

#include <stdbool.h>

#define LAB_GRAPH_CELL_BYTES 3

struct lab_graph {
    const double *values; /* one for each column; NAN leaves it empty */
    int width, height;
    double top; /* the value that fills a column */
    bool unicode;
};

/* Returns the greatest of the values, or 0 if none is positive. */
double lab_graph_peak(const double *values, int count);

/* Writes one row; row 0 is the lowest. The text needs LAB_GRAPH_CELL_BYTES * width + 1 bytes. */
void lab_graph_row(const struct lab_graph *graph, int row, char *text);
