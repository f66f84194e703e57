#include "cli/shared/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/shared/commands.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"

/* Returns the word that getopt_long will parse next. Afterwards, optind does not tell which word that was. */
static const char *next_option_word(int argc, char **argv)
{
    for (int i = MAX(optind, 1); i < argc; i++)
        if (argv[i][0] == '-' && argv[i][1])
            return argv[i];
    return "--";
}

static bool is_spelled_out(const char *name, const struct option *options)
{
    size_t length = strcspn(name, "=");
    for (; options->name; options++)
        if (strlen(options->name) == length && strncmp(options->name, name, length) == 0)
            return true;
    return false;
}

int options_next(int argc, char **argv, const char *letters, const struct option *options, const char *help)
{
    const char *word = next_option_word(argc, argv);
    opterr = 0;
    int code = getopt_long(argc, argv, letters, options, NULL);
    if (code < 0)
        return 0;
    bool known = word[1] == '-' ? is_spelled_out(word + 2, options)
                                : code != '?' || (isalnum((unsigned char)optopt) && strchr(letters, optopt));
    if (!known)
        DIE("unknown option '%.60s'. See 'regul %s --help'.", word, argv[0]);
    if (code == '?')
        DIE("option '%.*s' %s. See 'regul %s --help'.", (int)strcspn(word, "="), word,
            strchr(word, '=') ? "takes no value" : "lacks its value", argv[0]);
    if (code == 'h' && help) {
        puts(help);
        exit(options_flush_output());
    }
    return code == ':' ? optopt : code;
}

void options_refuse_operands(int argc, char **argv, const char *hint)
{
    const char *word = argv[MIN(optind, argc - 1)];
    if (optind < argc || strcmp(word, "--") == 0)
        DIE("unexpected argument '%.60s'. %sSee 'regul %s --help'.", word, hint, argv[0]);
}

void options_reject(const char *name, const char *value, const char *expected)
{
    if (!value)
        DIE("--%s needs a value: %s.", name, expected);
    DIE("--%s is '%.40s': expected %s.", name, value, expected);
}

int64_t options_whole(const char *name, int min, int max)
{
    int64_t value;
    if (!regul_parse_whole(optarg, min, max, &value))
        DIE("--%s is '%.40s': expected a whole number from %d to %d.", name, optarg, min, max);
    return value;
}

int64_t options_duration_ns(const char *name, int64_t min_ns, int64_t max_ns, const char *expected)
{
    int64_t ns;
    if (!regul_parse_duration(optarg, &ns) || ns < min_ns || ns > max_ns)
        options_reject(name, optarg, expected);
    return ns;
}

int options_flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    regul_message("cannot write the output: %s.", strerror(errno));
    return EXIT_REGUL_FAILED;
}
