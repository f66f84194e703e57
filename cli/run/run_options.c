#include "cli/run/run_options.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "libregul/base/message.h"
#include "libregul/config/config.h"

#define HELP_ROW "  %-22s  %s\n"

static void print_help(void)
{
    puts("Usage: regul run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
         "Run each OpenMP region of PROGRAM on as many cores as it pays for.\n");
    printf(HELP_ROW, "--fill COMMAND", "run this shell command on freed cores; may be repeated");
    printf(HELP_ROW, "--fill-end wait|kill", "what becomes of such jobs when PROGRAM ends (wait)");
    printf(HELP_ROW, "--out DIR", "record a profile in a new directory");
    printf(HELP_ROW, "--trace", "record an OTF2 trace there too");
    printf(HELP_ROW, "--filter FILE", "leave these functions and phases out of call paths");
    printf(HELP_ROW, "--counters EVENTS", "record these events too; commas separate them");
    printf(HELP_ROW, "--json", "print the summary as one line of JSON");
    for (const struct regul_setting *setting = regul_setting_table; setting->option; setting++) {
        char usage[64];
        snprintf(usage, sizeof usage, "--%s %s", setting->option, setting->value ? setting->value : "");
        printf(HELP_ROW, usage, setting->help);
    }
    printf(HELP_ROW, "--no-remember", "ignore what earlier runs learnt, and keep nothing");
    puts("\nEach option but --json and the --fill ones has a variable: --min-gain is\n"
         "REGUL_MIN_GAIN, and --no-remember is REGUL_REMEMBER=0.\n"
         "The exit status is PROGRAM's, or 125 if regul fails, 126 if PROGRAM cannot be\n"
         "run, and 127 if it is not found.");
}

static bool refuse(const char *name, const char *value, const char *expected)
{
    if (value)
        regul_message("--%s is '%.40s': expected %s.", name, value, expected);
    else
        regul_message("--%s needs a value: %s.", name, expected);
    return false;
}

static bool take_fill(struct run_options *options, char *command)
{
    if (!command || !command[strspn(command, " \t\n")] || strncmp(command, "--", 2) == 0)
        return refuse("fill", command, "a shell command");
    if (options->fill_count == FILL_MAX_JOBS) {
        regul_message("--fill may be given %d times. Let one job run several commands.", FILL_MAX_JOBS);
        return false;
    }
    options->fill[options->fill_count++] = command;
    return true;
}

static bool take_fill_end(struct run_options *options, const char *value)
{
    if (!value || (strcasecmp(value, "wait") != 0 && strcasecmp(value, "kill") != 0))
        return refuse("fill-end", value, "wait or kill");
    options->fill_end = strcasecmp(value, "kill") == 0 ? FILL_END_KILL : FILL_END_WAIT;
    return true;
}

static bool set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) == 0)
        return true;
    regul_message("cannot set %s: %s.", name, strerror(errno));
    return false;
}

static bool take_setting(const struct regul_setting *setting, const char *value)
{
    struct regul_settings trial = regul_default_settings;
    if (!value || !setting->parse(&trial, value))
        return refuse(setting->option, value, setting->expected);
    return set_variable(setting->variable, value);
}

static bool take_text(const char *name, const char *variable, const char *value, const char *expected)
{
    if (!value || !*value || strncmp(value, "--", 2) == 0)
        return refuse(name, value, expected);
    return set_variable(variable, value);
}

static bool is_option(const char *word, const char *name)
{
    size_t length = strlen(name);
    return strncmp(word, "--", 2) == 0 && strncmp(word + 2, name, length) == 0 &&
           (word[2 + length] == '\0' || word[2 + length] == '=');
}

/* Returns what follows '=', or else the next word, or NULL. */
static char *value_of(char *word, char ***rest)
{
    char *equals = strchr(word, '=');
    if (equals)
        return equals + 1;
    return **rest && strcmp(**rest, "--") != 0 ? *(*rest)++ : NULL;
}

/* getopt_long would take abbreviations, which the next new option could make ambiguous. */
static bool take_option(struct run_options *options, char *word, char ***rest)
{
    if (is_option(word, "fill"))
        return take_fill(options, value_of(word, rest));
    if (is_option(word, "out"))
        return take_text("out", REGUL_OUT_VARIABLE, value_of(word, rest), "a directory");
    if (is_option(word, "trace"))
        return take_text("trace", REGUL_TRACE_VARIABLE, strchr(word, '=') ? value_of(word, rest) : "1",
                         "1 or 0");
    if (is_option(word, "filter"))
        return take_text("filter", REGUL_FILTER_VARIABLE, value_of(word, rest), "a file");
    if (is_option(word, "counters"))
        return take_text("counters", REGUL_COUNTERS_VARIABLE, value_of(word, rest), "the names of events");
    if (strcmp(word, "--no-remember") == 0)
        return set_variable("REGUL_REMEMBER", "0");
    if (strcmp(word, "--json") == 0)
        return options->json = true;
    if (is_option(word, "fill-end"))
        return take_fill_end(options, value_of(word, rest));
    for (const struct regul_setting *setting = regul_setting_table; setting->option; setting++)
        if (is_option(word, setting->option))
            return take_setting(setting, setting->value || strchr(word, '=') ? value_of(word, rest) : "1");
    regul_message("unknown option '%.60s'. See 'regul run --help'.", word);
    return false;
}

bool run_options_read(struct run_options *options, char **argv)
{
    *options = (struct run_options){.fill_end = FILL_END_WAIT};
    char **rest = argv + 1;
    while (*rest && (*rest)[0] == '-') {
        char *word = *rest++;
        if (strcmp(word, "--") == 0)
            break;
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help();
            options->help = true;
            return true;
        }
        if (!take_option(options, word, &rest))
            return false;
    }
    options->words = rest;
    if (!*rest) {
        regul_message("no program given. Write 'regul run -- PROGRAM'.");
        return false;
    }
    char error[PATH_MAX + 256];
    if (!set_variable(REGUL_STARTED_BY_VARIABLE, "run"))
        return false;
    if (regul_config_load(&options->settings, error, sizeof error) == 0)
        return true;
    regul_message("%s.", error);
    return false;
}
