/* regul enable and regul disable: switch regulation on and off for logins. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/shared/options.h"
#include "cli/switch/library_check.h"
#include "cli/switch/login.h"
#include "cli/switch/places.h"
#include "cli/switch/preloads.h"
#include "cli/switch/recipes.h"
#include "libregul/base/message.h"
#include "libregul/config/config.h"

#define USER_HELP "\n\n  --user         only for yourself; this needs no root"

struct request {
    enum login_scope scope;
    bool print_lines;
};

static struct request read_request(int argc, char **argv, const struct option *options, const char *help)
{
    struct request request = {.scope = LOGIN_SYSTEM};
    for (int letter; (letter = options_next(argc, argv, "+h", options, help));) {
        if (letter == 'u')
            request.scope = LOGIN_USER;
        else
            request.print_lines = true;
    }
    options_refuse_operands(argc, argv, "--user takes no name, and means yourself. ");
    return request;
}

/* Once regul is enabled, every OpenMP program would report a mistake in the configuration. */
static void check_configuration(void)
{
    struct regul_settings settings;
    char error[PATH_MAX + 256];
    if (regul_config_load(&settings, error, sizeof error) < 0)
        DIE("%s.", error);
}

COMMAND(enable, "regulate the OpenMP programs of every new login")
{
    static const char help[] =
        "Usage: regul enable [--user] [--print-lines]\n"
        "Check the library, and make every new login preload it." USER_HELP "\n"
        "  --print-lines  change nothing, and print the lines that also reach systemd\n"
        "                 services, cron jobs and ssh commands";
    static const struct option options[] = {
        {"user", 0, 0, 'u'}, {"print-lines", 0, 0, 'p'}, {"help", 0, 0, 'h'}, {0}};
    struct request request = read_request(argc, argv, options, help);
    enum login_scope scope = request.scope;
    char library[PATH_MAX];
    if (!library_find(library))
        return EXIT_REGUL_FAILED;
    if (scope == LOGIN_SYSTEM)
        library_check_permissions(library);
    library_check_works(library);
    check_configuration();
    if (request.print_lines) {
        recipes_print(scope, library);
        return options_flush_output();
    }
    if (!login_enable(scope, library))
        return EXIT_REGUL_FAILED;
    puts(scope == LOGIN_USER
             ? "regul is enabled from your next login on. Undo it with 'regul disable --user'."
             : "regul is enabled for every new login. Undo it with 'regul disable'.");
    printf("That does not reach services, cron or ssh commands: see 'regul enable %s--print-lines'.\n",
           scope == LOGIN_USER ? "--user " : "");
    return EXIT_SUCCESS;
}

static void name_line(char *file, int line, const char *advice)
{
    printf("%s:%d still has a line for regul. %s\n", regul_printable(file), line, advice);
}

static const char *removal_advice(const struct preload *preload)
{
    if (preload->conditional)
        return "It is harmless, and you may delete it.";
    if (preload->obeys_switch || preload->obstacle)
        return "Delete it before you remove regul.";
    return "Delete it, or programs that start there stay regulated.";
}

/* regul did not write these lines, so it does not remove them. */
static void name_remaining_lines(enum login_scope scope)
{
    char pam[PATH_MAX];
    place_of_cron_pam(pam);
    for (enum preload_target target = PRELOAD_SERVICES; target < PRELOAD_TARGETS; target++) {
        struct preloads found;
        preloads_find(&found, target);
        for (int i = 0; i < found.count; i++)
            if (found.at[i].scope == scope)
                name_line(found.at[i].file, found.at[i].line, removal_advice(&found.at[i]));
        if (found.pam_line && scope == LOGIN_SYSTEM)
            name_line(pam, found.pam_line, "Delete it with " PLACE_CRON_VARIABLES ".");
        free(found.at);
    }
}

COMMAND(disable, "undo 'regul enable', also for running programs")
{
    static const char help[] = "Usage: regul disable [--user]\n"
                               "Stop regulating, in running programs and in new logins." USER_HELP;
    static const struct option options[] = {{"user", 0, 0, 'u'}, {"help", 0, 0, 'h'}, {0}};
    enum login_scope scope = read_request(argc, argv, options, help).scope;
    bool was_enabled = login_is_enabled(scope) || login_is_enabled(LOGIN_SYSTEM);
    if (!login_disable(scope))
        return EXIT_REGUL_FAILED;
    if (was_enabled)
        printf("regul is disabled for %s, in running programs too.\n",
               scope == LOGIN_USER ? "you" : "the machine");
    else
        printf("regul was not enabled for %s.\n", scope == LOGIN_USER ? "you" : "the machine");
    name_remaining_lines(scope);
    if (login_is_enabled(LOGIN_USER))
        puts("It is still enabled for your own logins. Undo that with 'regul disable --user'.");
    return EXIT_SUCCESS;
}
