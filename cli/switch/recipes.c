#include "cli/switch/recipes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/switch/places.h"
#include "cli/switch/words.h"
#include "libregul/config/config.h"

#define ASAN_SETTING "ASAN_OPTIONS=" LIBRARY_ASAN_OPTION
#define CONDITIONAL "This does nothing once regul is disabled or removed.\n"
#define UNCONDITIONAL                                                                                        \
    "This format has no conditions. Delete the lines before you remove regul, or\n"                          \
    "every command there will print a warning from the loader.\n"

/* The lines to copy are not indented, because "#!" and the end of a here-document must start a line. */
static void begin(const char *action, const char *file)
{
    printf("--- %s %s\n", action, file);
}

static void end(const char *remarks)
{
    printf("---\n%s", remarks);
}

/* cron and pam_env take the rest of the line as it is, and have no escapes. */
static void print_bare_variables(const char *library)
{
    printf("LD_PRELOAD=%s\n" ASAN_SETTING "\n" LOGIN_STARTED_BY "\n", library);
}

static void print_systemd_variables(const char *library)
{
    char quoted[WORDS_QUOTED_BYTES];
    printf("LD_PRELOAD=\"%s\"\n" ASAN_SETTING "\n" LOGIN_STARTED_BY "\n",
           words_escape_double(quoted, library));
}

static void print_hook(const char *file, const char *script)
{
    char line[LOGIN_HOOK_BYTES];
    begin("Put at the top of", file);
    puts(login_hook(line, script));
    end(CONDITIONAL);
}

/* Unlike DefaultEnvironment=, a generator can test for the library. */
static void print_system_services(const char *library)
{
    char path[PATH_MAX], quoted[WORDS_QUOTED_BYTES];
    begin("Create the executable file",
          place_in_root(path, "/etc/systemd/system-environment-generators/90-regul"));
    printf("#!/bin/sh\n[ -r '%s' ] || exit 0\ncat <<'END'\n", words_escape_single(quoted, library));
    print_systemd_variables(library);
    puts("END");
    end("Then run 'systemctl daemon-reload', and restart the services. Once regul is\n"
        "removed, this does nothing from the next reload or boot on.\n");
}

/* A user's manager runs no generator from the home folder. */
static void print_user_services(const char *library)
{
    char path[PATH_MAX];
    begin("Create", place_in_user_config(path, "environment.d/90-regul.conf"));
    print_systemd_variables(library);
    end("Then run 'systemctl --user daemon-reload', and restart your services.\n" UNCONDITIONAL);
}

static void print_crontab(const char *file, const char *library)
{
    begin("Put at the top of", file);
    print_bare_variables(library);
    end(UNCONDITIONAL);
}

/* A crontab's variables apply only to that file, whereas PAM's apply to every job. */
static void print_system_cron(const char *library)
{
    char path[PATH_MAX];
    if (strchr(library, '#')) {
        puts("PAM cannot hold a path with '#'. Repeat these lines in every other crontab.");
        print_crontab(place_in_root(path, "/etc/crontab"), library);
        return;
    }
    begin("Create", place_in_root(path, PLACE_CRON_VARIABLES));
    print_bare_variables(library);
    begin("Put at the end of", place_of_cron_pam(path));
    puts("session optional pam_env.so conffile=/dev/null envfile=" PLACE_CRON_VARIABLES);
    end(UNCONDITIONAL);
}

static void print_system_ssh(const char *library, const char *script)
{
    char path[PATH_MAX], quoted[WORDS_QUOTED_BYTES];
    if (access(place_in_root(path, "/etc/bash.bashrc"), F_OK) == 0) {
        puts("For users whose shell is bash:");
        print_hook(path, script);
        puts("\nOnly if you need to reach other shells too:");
    }
    begin("Put at the top of", place_in_root(path, "/etc/ssh/sshd_config"));
    printf("SetEnv \"LD_PRELOAD=%s\" " ASAN_SETTING " " LOGIN_STARTED_BY "\n",
           words_escape_double(quoted, library));
    end("sshd uses only its first SetEnv line, so merge any other into this one.\n"
        "Then check it with 'sshd -t', and reload sshd.\n" UNCONDITIONAL);
}

static void print_user_ssh(const char *script)
{
    char path[PATH_MAX];
    bool zsh = strcmp(place_user_shell(), "zsh") == 0;
    if (!zsh && strcmp(place_user_shell(), "bash") != 0)
        puts("This works only if your shell is bash. With yours, use 'regul run' instead.");
    print_hook(place_in_home(path, zsh ? ".zshenv" : ".bashrc"), script);
}

void recipes_print(enum login_scope scope, const char *library)
{
    char script[PATH_MAX];
    if (!login_locate_script(script, scope))
        exit(EXIT_REGUL_FAILED);
    for (const char *at = library; *at; at++)
        if (iscntrl((unsigned char)*at))
            DIE("no line can name %s: its path has a control character. Install regul elsewhere.", library);
    bool user = scope == LOGIN_USER;
    printf("Nothing was changed. The lines below work while 'regul enable%s' is in\n"
           "effect%s. If LD_PRELOAD or ASAN_OPTIONS\n"
           "already has a value there, join the two with a colon.\n",
           user ? " --user" : "", login_is_enabled(scope) ? ", as it is now" : ", so run that too");
    puts("\n1. systemd services\n");
    if (user)
        print_user_services(library);
    else
        print_system_services(library);
    puts("\n2. cron jobs\n");
    if (user)
        print_crontab("your crontab, with 'crontab -e'", library);
    else
        print_system_cron(library);
    puts("\n3. ssh HOST COMMAND\n");
    if (user)
        print_user_ssh(script);
    else
        print_system_ssh(library, script);
    puts("\n'regul doctor' shows what is covered.");
}
