#include "cli/queue/job_text.h"

#include <getopt.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/shared/commands.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"

void job_parse_ids(struct regul_bytes *ids, const char *text)
{
    const char *separators = ", \t\r\n", *at = text + strspn(text, separators);
    do {
        char word[32];
        int64_t id;
        size_t length = strcspn(at, separators);
        if (snprintf(word, sizeof word, "%.*s", (int)length, at) >= (int)sizeof word ||
            !regul_parse_whole(word, 1, INT64_MAX, &id))
            DIE("'%s' is not a job's number. 'regul jobs' lists them.", text);
        char *larger = realloc((void *)ids->data, ids->size + sizeof id);
        if (!larger)
            abort();
        memcpy(larger + ids->size, &id, sizeof id);
        *ids = (struct regul_bytes){larger, ids->size + sizeof id};
        at += length;
    } while (*(at += strspn(at, separators)));
}

const struct regul_bytes *job_ids_from_arguments(int argc, char **argv)
{
    static struct regul_bytes ids;
    while (optind < argc)
        job_parse_ids(&ids, argv[optind++]);
    return &ids;
}

const char *job_state_word(const struct regul_job *job)
{
    if (job->running)
        return "running";
    if (job->held && job->state < REGUL_JOB_DONE)
        return "held";
    return job->state == REGUL_JOB_STARTED ? "stopped" : regul_job_state_name(job->state);
}

/* A daemon of the first release sends only the note. */
const char *job_reason(const struct regul_job *job)
{
    return *job->reason ? job->reason : job->note;
}

int job_exit_status(const struct regul_job *job)
{
    return job->status < 0            ? -1
           : WIFSIGNALED(job->status) ? 128 + WTERMSIG(job->status)
                                      : WEXITSTATUS(job->status);
}

static void put_quoted(FILE *stream, const char *word)
{
    if (*word && !word[strcspn(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!")]) {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (const char *at = word; *at; at++)
        *at == '\'' ? fputs("'\\''", stream) : fputc(*at, stream);
    fputc('\'', stream);
}

void job_command_line(const struct regul_job *job, char *line, size_t size)
{
    static const char shell[] = "/bin/sh\0-c";
    struct regul_bytes command = job->command;
    memset(line, 0, size);
    if (command.size > sizeof shell && memcmp(command.data, shell, sizeof shell) == 0 &&
        !regul_next_string(command, command.data + sizeof shell)) {
        snprintf(line, size, "%s", command.data + sizeof shell);
    } else {
        FILE *stream = fmemopen(line, size - 1, "w");
        for (const char *word = NULL; stream && (word = regul_next_string(command, word));) {
            fputs(word == command.data ? "" : " ", stream);
            put_quoted(stream, word);
        }
        if (stream)
            fclose(stream);
    }
    regul_printable(line);
}

struct text job_duration(int64_t ns)
{
    int64_t seconds = ns / REGUL_SECOND;
    if (seconds < 3600)
        return text_format("%d:%02d", (int)(seconds / 60), (int)(seconds % 60));
    return text_format("%d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60), (int)(seconds % 60));
}

const char *job_user_name(int64_t uid)
{
    static char name[64];
    static int64_t cached_uid = -1;
    if (uid == cached_uid)
        return name;
    const struct passwd *account = getpwuid((uid_t)uid);
    if (account)
        snprintf(name, sizeof name, "%s", account->pw_name);
    else
        snprintf(name, sizeof name, "%" PRId64, uid);
    cached_uid = uid;
    return regul_printable(name);
}
