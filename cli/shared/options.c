#include "cli/shared/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/shared/commands.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

/* An abbreviation is refused, since a later release may add an option that makes it ambiguous. */
int options_next(int argc, char **argv, const char *letters, const struct option *options, const char *help)
{
    opterr = 0;
    int index = -1, letter = getopt_long(argc, argv, letters, options, &index);
    const char *word = argv[MAX(optind - 1, 1)];
    if (index >= 0 && optarg == word)
        word = argv[optind - 2];
    if (letter == '?' || (index >= 0 && strcspn(word + 2, "=") != strlen(options[index].name))) {
        regul_message("cannot understand '%.60s', or it lacks its value. See 'regul %s --help'.", word,
                      argv[0]);
        exit(EXIT_REGUL_FAILED);
    }
    if (letter == 'h') {
        puts(help);
        exit(options_flush_output());
    }
    return MAX(letter, 0);
}

int options_flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    regul_message("cannot write the output: %s.", strerror(errno));
    return EXIT_REGUL_FAILED;
}
