/* regul jobs: lists the jobs as a table or as JSON, or clears those that have ended. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/queue/client.h"
#include "cli/queue/job_text.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/feature.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/json_values.h"

#define MIN_COMMAND_COLUMNS 16

static const char help[] =
    "Usage: regul jobs [OPTION]... [ID]...\n"
    "List your jobs, or the given ones. Under the system daemon, root sees all jobs.\n\n"
    "  --json    print JSON, for scripts\n"
    "  --clear   forget your jobs that have ended, and delete their logs";

static void print_row(const struct regul_job *job, bool with_user, size_t width)
{
    char line[4096], status[16] = "-";
    if (job->status >= 0)
        snprintf(status, sizeof status, "%d", job_exit_status(job));
    int used = printf("%6" PRId64 " ", job->id);
    if (with_user)
        used += printf("%-10s ", job_user_name(job->uid));
    used += printf("%-9s %4s %4d %7s %7s  ", job_state_word(job), status, job->priority,
                   job_duration(job->run_ns).text, job_duration(job->cpu_ns).text);
    char reason[512];
    int reason_width = snprintf(reason, sizeof reason, "(%s) ", job_reason(job));
    regul_printable(reason);
    bool has_reason = *job_reason(job), fits = (size_t)used + reason_width + MIN_COMMAND_COLUMNS <= width;
    if (has_reason && fits)
        used += printf("%s", reason);
    job_command_line(job, line, MIN(sizeof line, MAX(width, (size_t)used + MIN_COMMAND_COLUMNS) - used + 1));
    puts(line);
    if (has_reason && !fits)
        printf("       %s\n", reason);
}

static void print_table(const struct reply *reply)
{
    struct regul_job job;
    bool with_user = false;
    for (size_t offset = 0; !with_user && geteuid() == 0 && reply_next_job(reply, &offset, &job);)
        with_user = job.uid != 0;
    struct winsize window;
    size_t width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 4096;
    printf("    ID %sSTATE     EXIT  PRI     RUN     CPU  COMMAND\n", with_user ? "USER       " : "");
    for (size_t offset = 0; reply_next_job(reply, &offset, &job);)
        print_row(&job, with_user, width);
}

/* Keeps the text exactly, unless it is not UTF-8, which JSON cannot hold. */
static json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    return value ? value : json_printable(text);
}

static json_t *json_seconds(int64_t ns, bool known)
{
    return known ? json_real((double)ns / REGUL_SECOND) : json_null();
}

static json_t *json_job(const struct regul_job *job)
{
    json_t *command = json_array(), *after = json_array();
    for (const char *word = NULL; (word = regul_next_string(job->command, word));)
        json_array_append_new(command, json_text(word));
    for (size_t i = 0; i < regul_id_count(job->after); i++)
        json_array_append_new(after, json_integer(regul_id_at(job->after, i)));
    bool signalled = job->status >= 0 && WIFSIGNALED(job->status);
    return json_pack("{sI sI ss so so si so so so so so so so so so sb so so}", "id", (json_int_t)job->id,
                     "uid", (json_int_t)job->uid, "state", job_state_word(job), "exit_status",
                     job->status >= 0 ? json_integer(job_exit_status(job)) : json_null(), "signal",
                     signalled ? json_integer(WTERMSIG(job->status)) : json_null(), "priority", job->priority,
                     "command", command, "folder", json_text(job->folder), "after", after, "submitted_at",
                     json_seconds(job->submitted_at_ns, true), "started_at",
                     json_seconds(job->started_at_ns, job->started_at_ns), "ended_at",
                     json_seconds(job->ended_at_ns, job->ended_at_ns), "run_seconds",
                     json_seconds(job->run_ns, true), "cpu_seconds", json_seconds(job->cpu_ns, true),
                     "timeout_seconds", json_seconds(job->timeout_ns, job->timeout_ns), "heavy", job->heavy,
                     "note", json_text(job->note), "reason", json_text(job_reason(job)));
}

/* Jansson escapes every control character except DEL. */
static int write_json(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        text[i] == '\x7f' ? fputs("\\u007F", stream) : putc_unlocked(text[i], stream);
    return 0;
}

static void print_json(const struct reply *reply)
{
    const char *separator = "\n";
    fputs("{\"version\": 1, \"jobs\": [", stdout);
    struct regul_job job;
    for (size_t offset = 0; reply_next_job(reply, &offset, &job); separator = ",\n") {
        json_t *value = json_job(&job);
        fputs(separator, stdout);
        json_dump_callback(value, write_json, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
        json_decref(value);
    }
    puts("\n]}");
}

COMMAND(jobs, "list the queue's jobs")
{
    static const struct option options[] = {
        {"json", 0, 0, 'j'}, {"clear", 0, 0, 'c'}, {"help", 0, 0, 'h'}, {0}};
    bool json = false, clear = false;
    for (int letter; (letter = options_next(argc, argv, "h", options, help));)
        *(letter == 'j' ? &json : &clear) = true;
    const struct regul_bytes *ids = job_ids_from_arguments(argc, argv);
    if (clear && (ids->size || json))
        DIE("--clear forgets all your jobs that have ended. Give it alone.");
    if (json && regul_feature_refuses("jansson", "--json"))
        return EXIT_REGUL_FAILED;
    struct reply reply;
    bool done = client_ask(clear ? REGUL_CLEAR : REGUL_LIST, ids, &reply);
    if (done && !clear)
        (json ? print_json : print_table)(&reply);
    reply_free(&reply);
    return done ? options_flush_output() : EXIT_REGUL_FAILED;
}
