#include "lab/graph.h"

#include <math.h>
#include <string.h>

#define STEPS 8

double lab_graph_peak(const double *values, int count)
{
    double peak = 0;
    for (int i = 0; i < count; i++)
        peak = fmax(peak, values[i]);
    return peak;
}

void lab_graph_row(const struct lab_graph *graph, int row, char *text)
{
    static const char *const cells[2][STEPS + 1] = {{" ", "_", ".", ".", ":", ":", "=", "=", "#"},
                                                    {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    *text = '\0';
    for (int i = 0; i < graph->width; i++) {
        double value = graph->values[i];
        /* A measured zero gets the lowest step, so that it differs from a missing value. */
        double steps = fmax(round(graph->top > 0 ? value / graph->top * graph->height * STEPS : 0), 1);
        int cell = isnan(value) ? 0 : (int)fmin(fmax(steps - row * STEPS, 0), STEPS);
        text = stpcpy(text, cells[graph->unicode][cell]);
    }
}
