/* Converts between jobs and text: parses job numbers, and formats a job's fields. Not thread-safe. */
#pragma once

#include "libregul/ipc/requests.h"
#include "report/run/text.h"

/* Appends the job numbers in text, separated by commas or spaces. Exits after a message if one is invalid. */
void job_parse_ids(struct regul_bytes *ids, const char *text);

/* Parses the arguments from optind on in the same way. The list lasts until the process ends. */
const struct regul_bytes *job_ids_from_arguments(int argc, char **argv);

/* Returns "running", "stopped" or "held" if one applies, and otherwise the name of the job's state. */
const char *job_state_word(const struct regul_job *job);

/* Returns why the job does not run now, or "". */
const char *job_reason(const struct regul_job *job);

/* Returns the exit status as a shell gives it, or -1 if the job has none. */
int job_exit_status(const struct regul_job *job);

/* Writes the command as one would type it, printable and cut to fit. */
void job_command_line(const struct regul_job *job, char *line, size_t size);

/* Returns a duration such as "0:07" or "12:03:59". */
struct text job_duration(int64_t ns);

/* Returns the user's name, printable, or else the uid. It is valid until the next call. */
const char *job_user_name(int64_t uid);
