/* regul usage: shows what regul has saved, from the daemon's history. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/queue/client.h"
#include "cli/queue/usage_table.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/feature.h"

static const char help[] = "Usage: regul usage [OPTION]...\n"
                           "Show what regul has saved this month, by user and by program, as the daemon\n"
                           "saw it. Under the system daemon, root sees all users.\n\n"
                           "  --month YYYY-MM       another month\n"
                           "  --since YYYY-MM-DD    from this day on\n"
                           "  --until YYYY-MM-DD    up to and including this day\n"
                           "  --by user|program     one row for each user, or for each program\n"
                           "  --json                print JSON, for scripts\n"
                           "  --csv                 print CSV, for spreadsheets";

/* The day of the month may be 0, for the last day of the month before. */
static int day_in(struct tm date, int months_later, int day_of_month)
{
    date.tm_mon += months_later;
    date.tm_mday = day_of_month;
    timegm(&date);
    return regul_day_of(&date);
}

static struct tm parse_date(const char *option, bool has_day)
{
    struct tm date = {.tm_mday = 1};
    const char *rest = has_day ? strptime(optarg, "%Y-%m-%d", &date) : strptime(optarg, "%Y-%m", &date);
    if (!rest || *rest || date.tm_year < 70 || day_in(date, 0, date.tm_mday) != regul_day_of(&date))
        options_reject(option, optarg, has_day ? "a date such as 2027-01-31" : "a month such as 2027-01");
    return date;
}

static void read_period_option(int letter, struct usage_table *table)
{
    if (letter == 'm') {
        table->last_day = day_in(parse_date("month", false), 1, 0);
    } else if (letter == 's') {
        struct tm date = parse_date("since", true);
        table->first_day = regul_day_of(&date);
    } else {
        struct tm date = parse_date("until", true);
        table->last_day = regul_day_of(&date);
    }
}

/* Without --since, the period begins with the month in which it ends. */
static void complete_period(struct usage_table *table)
{
    struct tm today;
    localtime_r(&(time_t){time(NULL)}, &today);
    if (!table->last_day)
        table->last_day = regul_day_of(&today);
    if (!table->first_day)
        table->first_day = table->last_day / 100 * 100 + 1;
    if (table->first_day > table->last_day)
        DIE("--since is later than --until, or than today.");
}

/* Returns the letter of the format: 'j', 'c' or 0 for text. */
static int read_options(int argc, char **argv, struct usage_table *table)
{
    static const struct option options[] = {
        {"month", 1, 0, 'm'}, {"since", 1, 0, 's'}, {"until", 1, 0, 'u'}, {"by", 1, 0, 'b'},
        {"json", 0, 0, 'j'},  {"csv", 0, 0, 'c'},   {"help", 0, 0, 'h'},  {0}};
    int format = 0, period = 0;
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        if (letter == 'b') {
            table->by_user = strcmp(optarg, "user") == 0;
            table->by_program = strcmp(optarg, "program") == 0;
            if (!table->by_user && !table->by_program)
                options_reject("by", optarg, "user or program");
        } else if (letter == 'j' || letter == 'c') {
            if (format && format != letter)
                DIE("give either --json or --csv.");
            format = letter;
        } else {
            if (period && (period == 'm') != (letter == 'm'))
                DIE("give either --month, or --since and --until.");
            period = letter;
            read_period_option(letter, table);
        }
    }
    options_refuse_operands(argc, argv, "");
    complete_period(table);
    return format;
}

COMMAND(usage, "show what regul has saved, by user and program")
{
    struct usage_table table = {.by_user = true, .by_program = true};
    int format = read_options(argc, argv, &table);
    if (format == 'j' && regul_feature_refuses("jansson", "--json"))
        return EXIT_REGUL_FAILED;
    struct regul_request request = {
        .verb = REGUL_USAGE, .first_day = table.first_day, .last_day = table.last_day};
    struct reply reply;
    bool done = client_send(&request, &reply);
    if (done && reply.absent)
        regul_message("no daemon has run, so there is no history. Start 'reguld' to keep one.");
    size_t offset = 0;
    struct regul_usage usage;
    for (struct regul_bytes frame; done && (frame = reply_next(&reply, &offset)).size;)
        if (regul_decode(frame.data, frame.size, &regul_usage_layout, &usage) == 0)
            usage_table_add(&table, &usage);
    usage_table_finish(&table);
    if (done)
        (format == 'j'   ? usage_table_print_json
         : format == 'c' ? usage_table_print_csv
                         : usage_table_print)(&table);
    free(table.rows);
    reply_free(&reply);
    return done ? options_flush_output() : EXIT_REGUL_FAILED;
}
