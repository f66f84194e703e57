/* Reports the results of a calibration, on the terminal and as an HTML page of plots. */
#pragma once

#include "calib/choice.h"

struct calib_findings {
    struct calib_layout layout;
    struct calib_sweep sweep;
    struct calib_choice choice;
    struct regul_model model; /* the chosen candidate's model, if any, with the call costs */
};

/* Whether other work took so much of the cores that the figures are unreliable. */
bool calib_was_busy(const struct calib_sweep *sweep);

void calib_print_findings(const struct calib_findings *findings);

/* Returns 0 or -errno. */
int calib_plot_findings(const struct calib_findings *findings, const char *path);
