/* The command line of 'regul mem'. */
#ifndef REGUL_CLI_MEM_OPTIONS_H
#define REGUL_CLI_MEM_OPTIONS_H

#include "memory/collector.h"

struct mem_options {
    char **words; /* the program and its arguments */
    char *out;
    struct collector_options sampling;
    size_t rows;
};

/* Returns false after a message. */
bool mem_options_read(struct mem_options *options, int argc, char **argv);

#endif
