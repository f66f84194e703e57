/* regul submit: queues one command, or a job for each line of standard input. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/queue/client.h"
#include "cli/queue/job_text.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/config/quantity.h"
#include "libregul/ipc/supervision.h"

/* Leaves room in the request for the environment and the rest. */
#define MAX_INPUT_BYTES (60 << 20)

static const char help[] =
    "Usage: regul submit [OPTION]... -- COMMAND [ARGUMENT]...\n"
    "       regul submit [OPTION]... < FILE\n"
    "Queue a job, or one shell command for each line of FILE, and print the numbers.\n"
    "A job runs in this folder, with this environment and umask, when a core is free.\n\n"
    "  --priority N       from -1000 to 1000; among your jobs the highest goes first\n"
    "  --after ID,...     start once these have succeeded; skip it if one does not\n"
    "  --timeout TIME     end it once it has run this long, such as 90s or 2h\n"
    "  --memory SIZE      start it only when this much is free, such as 2G\n"
    "  --max-memory SIZE  end it if it uses more memory than this\n"
    "  --max-log SIZE     end it if it writes more output than this\n"
    "  --hold             do not start it until 'regul release'\n"
    "  -0, --null         the commands in FILE end with zero bytes, not newlines";

static int64_t read_cap(const char *name)
{
    int64_t bytes;
    if (!regul_parse_size(optarg, &bytes) || bytes == 0)
        options_reject(name, optarg, "a size above 0 with a unit, such as 500M or 2G");
    return bytes;
}

static void read_options(int argc, char **argv, struct regul_submit *submit, bool *null)
{
    static const struct option options[] = {{"priority", 1, 0, 'p'},   {"after", 1, 0, 'a'},
                                            {"timeout", 1, 0, 't'},    {"memory", 1, 0, 'm'},
                                            {"max-memory", 1, 0, 'M'}, {"max-log", 1, 0, 'L'},
                                            {"hold", 0, 0, 'H'},       {"null", 0, 0, '0'},
                                            {"help", 0, 0, 'h'},       {0}};
    for (int letter; (letter = options_next(argc, argv, "+h0", options, help));) {
        if (letter == 'p')
            submit->priority = (int)options_whole("priority", -REGUL_MAX_PRIORITY, REGUL_MAX_PRIORITY);
        if (letter == 't' && !regul_parse_duration(optarg, &submit->timeout_ns))
            options_reject("timeout", optarg, "a time such as 90s, 10m or 2h");
        if (letter == 'm' && !regul_parse_size(optarg, &submit->memory_bytes))
            options_reject("memory", optarg, "a size such as 500M or 2G");
        if (letter == 'M')
            submit->max_memory_bytes = read_cap("max-memory");
        if (letter == 'L')
            submit->max_log_bytes = read_cap("max-log");
        if (letter == 'a')
            job_parse_ids(&submit->after, optarg);
        submit->held |= letter == 'H';
        *null |= letter == '0';
    }
    if (submit->max_memory_bytes && submit->memory_bytes > submit->max_memory_bytes)
        DIE("--memory is larger than --max-memory, so the job would be ended before it used that much.");
    if (regul_id_count(submit->after) > REGUL_MAX_AFTER)
        DIE("--after names more than %d jobs. Let a job wait for each group.", REGUL_MAX_AFTER);
}

/* Joins the words, each with its terminating zero. */
static struct regul_bytes pack(char **words, size_t max_bytes, const char *what)
{
    size_t size = 0;
    for (char **word = words; *word; word++)
        size += strlen(*word) + 1;
    char *packed = size <= max_bytes ? malloc(size + 1) : NULL;
    if (!packed)
        DIE("cannot submit: %s is larger than the limit of %zu MiB. Shorten it.", what, max_bytes >> 20);
    for (char *end = packed; *words; words++)
        end = stpcpy(end, *words) + 1;
    return (struct regul_bytes){packed, size};
}

/* Splits the text into zero-terminated commands, in place, without blank lines and comments. Returns their
 * total size. */
static size_t split_commands(char *text, size_t size, bool null)
{
    char *kept = text, *at = text;
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        at += 3; /* a UTF-8 byte order mark */
    const char *terminator = null ? "" : strchr(text, '\n') ? "\n" : "\r";
    for (long line = 1; at < text + size; line++) {
        size_t length = strcspn(at, terminator);
        char *next = at + length + 1;
        length -= !null && length && at[length - 1] == '\r';
        at[length] = '\0';
        const char *first = at + strspn(at, " \t\r\n");
        if (length > REGUL_MAX_LINE_BYTES)
            DIE("cannot submit: line %ld is longer than the limit of 128 KiB. Put it in a script.", line);
        if (*first && (null || *first != '#')) {
            memmove(kept, at, length + 1);
            kept += length + 1;
        }
        at = next;
    }
    return kept - text;
}

static void read_commands(bool null, struct regul_bytes *commands)
{
    char *text = malloc(MAX_INPUT_BYTES + 2); /* only the part that is used takes memory */
    commands->data = text;
    size_t size = text ? fread(text, 1, MAX_INPUT_BYTES + 1, stdin) : 0;
    if (!text || ferror(stdin))
        DIE("cannot read the commands: %s.", strerror(errno));
    text[size] = '\0';
    if (size > MAX_INPUT_BYTES)
        DIE("cannot submit more than %d MiB of commands at once. Submit them in parts.",
            MAX_INPUT_BYTES >> 20);
    if (!null && strlen(text) < size)
        DIE("cannot submit: the input holds zero bytes. Save it as UTF-8, not UTF-16, or give --null.");
    commands->size = split_commands(text, size, null);
}

static void read_jobs(char **words, bool null, struct regul_submit *submit)
{
    submit->lines = !*words;
    if (*words && **words)
        submit->commands = pack(words, REGUL_MAX_COMMAND_BYTES, "the command");
    else if (!*words && !isatty(STDIN_FILENO))
        read_commands(null, &submit->commands);
    if (submit->commands.size == 0)
        DIE("no command given. Try 'regul submit -- COMMAND', or a list of commands as standard input.");
}

static void capture_context(struct regul_submit *submit, char folder[static PATH_MAX])
{
    submit->umask = (int)umask(077);
    umask(submit->umask);
    if (getrandom(&submit->token, sizeof submit->token, 0) < 0)
        submit->token = 0;
    submit->folder = getcwd(folder, PATH_MAX);
    if (!submit->folder)
        DIE("cannot find the current folder: %s. Change to one that exists.", strerror(errno));
    submit->environment = pack(environ, REGUL_MAX_ENVIRONMENT_BYTES, "the environment");
}

COMMAND(submit, "queue a job, to run when a core is free")
{
    static struct regul_submit submit; /* its memory is kept until the process ends */
    static char folder[PATH_MAX];
    struct reply reply;
    bool null = false;
    read_options(argc, argv, &submit, &null);
    read_jobs(argv + optind, null, &submit);
    capture_context(&submit, folder);
    bool done = client_submit(&submit, &reply);
    for (int64_t i = 0; done && i < reply.done.count; i++)
        printf("%" PRId64 "\n", reply.done.first_id + i);
    if (done && (submit.max_memory_bytes || submit.max_log_bytes) && !reply.done.capped)
        regul_message("the jobs were queued without their caps, because the daemon is older. Restart it.");
    int status = done ? options_flush_output() : EXIT_REGUL_FAILED;
    if (done && status)
        regul_message("the jobs were queued anyway, from number %" PRId64 " on.", reply.done.first_id);
    reply_free(&reply);
    return status;
}
