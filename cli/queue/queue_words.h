/* What the queue's commands share: their arguments, and the words for a job. */
#ifndef REGUL_CLI_QUEUE_QUEUE_WORDS_H
#define REGUL_CLI_QUEUE_QUEUE_WORDS_H

#include <getopt.h>

#include "libregul/ipc/requests.h"

/* Adds the job numbers in text, apart by commas or spaces, or exits after a message. */
void queue_add_ids(struct regul_bytes *ids, const char *text);

/* The same for the arguments after the options. The list lasts until the process ends. */
const struct regul_bytes *queue_ids(int argc, char **argv);

/* "running", "stopped" or "held" where that says more than the queue's state. */
const char *queue_state_word(const struct regul_job *job);

/* As a shell gives it, or -1 if the job has none. */
int queue_exit_status(const struct regul_job *job);

/* Writes the command as one would type it, printable and cut to fit. */
void queue_command_line(const struct regul_job *job, char *line, size_t size);

/* Writes such as "0:07" or "12:03:59". */
void queue_clock_time(int64_t ns, char text[static 24]);

/* The account's name, printable, or else its number. It is valid until the next call. */
const char *queue_user_name(int64_t uid);

#endif
