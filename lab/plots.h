/* A recording's page: a chart for each event, with a line for each subject. */
#ifndef REGUL_LAB_PLOTS_H
#define REGUL_LAB_PLOTS_H

#include "lab/recording.h"

/* Returns 0 or -errno. */
int lab_write_plots(const struct lab_recording *recording);

#endif
