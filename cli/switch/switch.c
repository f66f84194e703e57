/* regul enable and regul disable. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/switch/login.h"
#include "cli/switch/vet.h"
#include "libregul/base/message.h"
#include "libregul/config/config.h"

#define GO_ON (-1)

/* Returns GO_ON, or the exit status. */
static int read_scope(char **argv, const char *help, enum login_scope *scope)
{
    *scope = LOGIN_SYSTEM;
    for (char **word = argv + 1; *word; word++) {
        if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
            printf("Usage: regul %s [--user]\n%s\n\n  --user  only for yourself; this needs no root\n",
                   argv[0], help);
            return EXIT_SUCCESS;
        }
        if (strcmp(*word, "--user") != 0) {
            regul_message("unexpected '%.60s'. The only option is --user, which means yourself.", *word);
            return EXIT_REGUL_FAILED;
        }
        *scope = LOGIN_USER;
    }
    return GO_ON;
}

/* A mistake there would be reported by every OpenMP program. */
static bool configuration_is_sound(void)
{
    struct regul_settings settings;
    char error[PATH_MAX + 256];
    if (regul_config_load(&settings, error, sizeof error) == 0)
        return true;
    regul_message("%s.", error);
    return false;
}

COMMAND(enable, "regulate the OpenMP programs of every new login")
{
    (void)argc;
    enum login_scope scope;
    int status = read_scope(argv, "Check the library, and make every new login preload it.", &scope);
    if (status != GO_ON)
        return status;
    char library[PATH_MAX];
    if (!library_find(library) || (scope == LOGIN_SYSTEM && !vet_library_is_shared_safely(library)) ||
        !vet_library_works(library) || !configuration_is_sound() || !login_enable(scope, library))
        return EXIT_REGUL_FAILED;
    puts(scope == LOGIN_USER
             ? "regul is enabled from your next login on. Undo it with 'regul disable --user'."
             : "regul is enabled for every new login. Undo it with 'regul disable'.");
    return EXIT_SUCCESS;
}

COMMAND(disable, "undo 'regul enable', also for running programs")
{
    (void)argc;
    enum login_scope scope;
    int status = read_scope(argv, "Stop regulating, in running programs and in new logins.", &scope);
    if (status != GO_ON)
        return status;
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
