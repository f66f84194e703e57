/* regul enable and regul disable: switch regulation on and off for logins. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/shared/options.h"
#include "cli/switch/library_check.h"
#include "cli/switch/login.h"
#include "libregul/config/config.h"

#define USER_HELP "\n\n  --user  only for your own logins; this needs no root"

static enum login_scope read_scope(int argc, char **argv, const char *help)
{
    static const struct option options[] = {{"user", 0, 0, 'u'}, {"help", 0, 0, 'h'}, {0}};
    enum login_scope scope = LOGIN_SYSTEM;
    while (options_next(argc, argv, "+h", options, help))
        scope = LOGIN_USER;
    options_refuse_operands(argc, argv, "The only option is --user, which means yourself. ");
    return scope;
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
    static const char help[] = "Usage: regul enable [--user]\n"
                               "Check the library, and make every new login preload it." USER_HELP;
    enum login_scope scope = read_scope(argc, argv, help);
    char library[PATH_MAX];
    if (!library_find(library))
        return EXIT_REGUL_FAILED;
    if (scope == LOGIN_SYSTEM)
        library_check_permissions(library);
    library_check_works(library);
    check_configuration();
    if (!login_enable(scope, library))
        return EXIT_REGUL_FAILED;
    puts(scope == LOGIN_USER
             ? "regul is enabled from your next login on. Undo it with 'regul disable --user'."
             : "regul is enabled for every new login. Undo it with 'regul disable'.");
    return EXIT_SUCCESS;
}

COMMAND(disable, "undo 'regul enable', also for running programs")
{
    static const char help[] = "Usage: regul disable [--user]\n"
                               "Stop regulating, in running programs and in new logins." USER_HELP;
    enum login_scope scope = read_scope(argc, argv, help);
    bool was_enabled = login_is_enabled(scope) || login_is_enabled(LOGIN_SYSTEM);
    if (!login_disable(scope))
        return EXIT_REGUL_FAILED;
    if (was_enabled)
        printf("regul is disabled for %s, in running programs too.\n",
               scope == LOGIN_USER ? "you" : "the machine");
    else
        printf("regul was not enabled for %s.\n", scope == LOGIN_USER ? "you" : "the machine");
    if (login_is_enabled(LOGIN_USER))
        puts("It is still enabled for your own logins. Undo that with 'regul disable --user'.");
    return EXIT_SUCCESS;
}
