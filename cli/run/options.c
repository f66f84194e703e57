#include "cli/run/options.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/feature.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"

#define HELP_ROW "  %-22s  %s\n"

/* The getopt code of a setting is this number plus its index in regul_setting_table. */
#define FIRST_SETTING 256

static const struct option own_options[] = {
    {"fill", required_argument, NULL, 'f'},   {"fill-end", required_argument, NULL, 'e'},
    {"out", required_argument, NULL, 'o'},    {"trace", optional_argument, NULL, 't'},
    {"filter", required_argument, NULL, 'i'}, {"counters", required_argument, NULL, 'c'},
    {"json", no_argument, NULL, 'j'},         {"no-remember", no_argument, NULL, 'n'},
    {"no-balance", no_argument, NULL, 'b'},   {"help", no_argument, NULL, 'h'},
};

/* Returns the exit status. */
static int print_help(void)
{
    puts("Usage: regul run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
         "Run each OpenMP region of PROGRAM on only as many cores as speed it up.\n");
    printf(HELP_ROW, "--fill COMMAND", "run this shell command on freed cores; may be repeated");
    printf(HELP_ROW, "--fill-end wait|kill", "what to do with those jobs when PROGRAM ends (wait)");
    printf(HELP_ROW, "--out DIR", "record a profile in a new directory");
    printf(HELP_ROW, "--trace", "record an OTF2 trace there too");
    printf(HELP_ROW, "--filter FILE", "leave these functions and phases out of call paths");
    printf(HELP_ROW, "--counters EVENTS", "record these comma-separated events too");
    printf(HELP_ROW, "--json", "print the summary as one line of JSON");
    for (const struct regul_setting *setting = regul_setting_table; setting->option; setting++) {
        char usage[64];
        snprintf(usage, sizeof usage, "--%s %s", setting->option, setting->value ? setting->value : "");
        printf(HELP_ROW, usage, setting->help);
    }
    printf(HELP_ROW, "--no-balance", "leave MPI's waits and each rank's cores as they are");
    printf(HELP_ROW, "--no-remember", "ignore what earlier runs learnt, and save nothing");
    puts("\nEach option except --json, --fill and --fill-end has an environment variable:\n"
         "--min-gain is REGUL_MIN_GAIN, and --no-remember is REGUL_REMEMBER=0.\n"
         "The exit status is PROGRAM's, or 125 if regul fails, 126 if PROGRAM cannot be\n"
         "run, and 127 if it is not found.");
    return options_flush_output();
}

static void take_fill(struct run_options *options, char *command)
{
    if (!command || !command[strspn(command, " \t\n")] || strncmp(command, "--", 2) == 0)
        options_reject("fill", command, "a shell command");
    if (options->fill_count == FILL_MAX_JOBS)
        DIE("--fill may be given at most %d times. Let one job run several commands.", FILL_MAX_JOBS);
    options->fill[options->fill_count++] = command;
}

static void take_fill_end(struct run_options *options, const char *value)
{
    if (!value || (strcasecmp(value, "wait") != 0 && strcasecmp(value, "kill") != 0))
        options_reject("fill-end", value, "wait or kill");
    options->fill_end = strcasecmp(value, "kill") == 0 ? FILL_END_KILL : FILL_END_WAIT;
}

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) < 0)
        DIE("cannot set %s: %s.", name, strerror(errno));
}

static void take_setting(const struct regul_setting *setting, const char *value)
{
    struct regul_settings scratch = regul_default_settings;
    if (!setting->value && !optarg)
        value = "1";
    if (!value || !setting->parse(&scratch, value))
        options_reject(setting->option, value, setting->expected);
    set_variable(setting->variable, value);
}

static void take_text(const char *name, const char *variable, const char *value, const char *expected)
{
    if (!value || !*value || strncmp(value, "--", 2) == 0)
        options_reject(name, value, expected);
    set_variable(variable, value);
}

static void take_option(struct run_options *options, int code)
{
    /* In "--cores -- PROGRAM", the user left the value out. */
    char *value = optarg && strcmp(optarg, "--") != 0 ? optarg : NULL;
    if (code == 'f')
        take_fill(options, value);
    else if (code == 'e')
        take_fill_end(options, value);
    else if (code == 'o')
        take_text("out", REGUL_OUT_VARIABLE, value, "a directory");
    else if (code == 't')
        take_text("trace", REGUL_TRACE_VARIABLE, optarg ? optarg : "1", "1 or 0");
    else if (code == 'i')
        take_text("filter", REGUL_FILTER_VARIABLE, value, "a file");
    else if (code == 'c')
        take_text("counters", REGUL_COUNTERS_VARIABLE, value, "the names of events");
    else if (code == 'j')
        options->json = true;
    else if (code == 'n')
        set_variable("REGUL_REMEMBER", "0");
    else if (code == 'b')
        set_variable("REGUL_BALANCE", "0");
    else if (code == 'h')
        exit(print_help());
    else
        take_setting(&regul_setting_table[code - FIRST_SETTING], value);
}

static void take_options(struct run_options *options, int argc, char **argv)
{
    int setting_count = 0;
    while (regul_setting_table[setting_count].option)
        setting_count++;
    struct option known[REGUL_COUNT(own_options) + setting_count + 1];
    struct option *next = mempcpy(known, own_options, sizeof own_options);
    for (int i = 0; i < setting_count; i++) {
        int argument = regul_setting_table[i].value ? required_argument : optional_argument;
        *next++ = (struct option){regul_setting_table[i].option, argument, NULL, FIRST_SETTING + i};
    }
    *next = (struct option){0};

    optind = 0; /* Restart getopt: 'regul mem' has already parsed its own options. */
    for (int code; (code = options_next(argc, argv, "+:h", known, NULL));)
        take_option(options, code);
}

void run_options_read(struct run_options *options, int argc, char **argv)
{
    *options = (struct run_options){.fill_end = FILL_END_WAIT};
    take_options(options, argc, argv);
    options->words = argv + optind;
    /* getopt takes a lone "-" for an operand, but it names a program only after "--". */
    if (optind == argc || (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind - 1], "--") != 0))
        DIE("no program given. Write 'regul run -- PROGRAM'.");
    if (options->json && regul_feature_refuses("jansson", "--json"))
        exit(EXIT_REGUL_FAILED);
    set_variable(REGUL_STARTED_BY_VARIABLE, "run");
    char error[PATH_MAX + 256];
    if (regul_config_load(&options->settings, error, sizeof error) < 0)
        DIE("%s.", error);
}
