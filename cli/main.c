/* The entry point of regul: runs the command that the first argument names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/shared/commands.h"
#include "libregul/base/feature.h"

/* The linker puts the entries that COMMAND defines between these two symbols. */
extern const struct command *const __start_regul_commands[] __attribute__((weak));
extern const struct command *const __stop_regul_commands[] __attribute__((weak));

/* Returns the next command in alphabetical order, or NULL. */
static const struct command *command_after(const char *name)
{
    const struct command *next = NULL;
    for (const struct command *const *command = __start_regul_commands; command < __stop_regul_commands;
         command++)
        if (strcmp((*command)->name, name) > 0 && (!next || strcmp((*command)->name, next->name) < 0))
            next = *command;
    return next;
}

static void print_help(void)
{
    puts("Usage: regul COMMAND [OPTION]...\n"
         "Stop OpenMP programs from wasting cores.\n");
    for (const struct command *command = command_after(""); command; command = command_after(command->name))
        printf("  %-10s %s\n", command->name, command->summary);
    puts("\n'regul COMMAND --help' explains a command. Start with 'regul run -- PROGRAM'.");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        DIE("no command given. Try 'regul run -- PROGRAM', or see 'regul --help'.");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("regul " REGUL_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct command *command = command_after(""); command; command = command_after(command->name))
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);
    if (regul_feature_refuses_command(argv[1]))
        return EXIT_REGUL_FAILED;
    DIE("unknown command '%s'. See 'regul --help'.", argv[1]);
}
