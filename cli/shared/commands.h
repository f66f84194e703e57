/* The subcommands of regul. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

#include <stdlib.h>

#include "libregul/base/message.h"

/* As with timeout(1), these statuses are regul's own and all others are the program's. */
enum {
    EXIT_REGUL_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Prints a message and exits. Use it only while there is nothing to undo and no program to wait for. */
#define DIE(...) (regul_message(__VA_ARGS__), exit(EXIT_REGUL_FAILED))

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

/* Defines a subcommand, in its own file: COMMAND(run, "regulate a program") { ... argc, argv ... } */
#define COMMAND(name_, summary_)                                                                             \
    static int command_##name_(int argc, char **argv);                                                       \
    static const struct command entry_##name_ = {#name_, command_##name_, summary_};                         \
    __attribute__((used, retain,                                                                             \
                   section("regul_commands"))) static const struct command *const listed_##name_ =           \
        &entry_##name_;                                                                                      \
    static int command_##name_(int argc, char **argv)
