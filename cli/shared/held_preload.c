#include "cli/shared/held_preload.h"

#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define PRELOAD "LD_PRELOAD="
#define HELD "REGUL_HELD_"

static const char *const commands[] = {"run", "mem", "record", "submit"};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char **find_variable(char **environment, const char *prefix)
{
    for (; *environment; environment++)
        if (starts_with(*environment, prefix))
            return environment;
    return NULL;
}

static bool runs_a_program(char **argv)
{
    for (size_t i = 0; argv[0] && argv[1] && i < REGUL_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i]) == 0)
            return true;
    return false;
}

/* libregul.so does nothing in regul. Valgrind's libraries mean that regul itself is being examined. */
static bool has_other_library(const char *list)
{
    for (size_t length; *(list += strspn(list, " :")); list += length) {
        length = strcspn(list, " :");
        const char *slash = memrchr(list, '/', length), *name = slash ? slash + 1 : list;
        if (!starts_with(name, "libregul.so") && !starts_with(name, "vgpreload_"))
            return true;
    }
    return false;
}

/* It does not call execve, which a library that is not yet initialized may have replaced. */
static void execute_again(char **argv, char **environment, char **preload)
{
    char *entry = *preload, held[sizeof HELD + strlen(entry)];
    memcpy(mempcpy(held, HELD, strlen(HELD)), entry, strlen(entry) + 1);
    *preload = held;
    syscall(SYS_execve, getauxval(AT_EXECFN), argv, environment);
    *preload = entry;
}

void held_preload_start(char **argv, char **environment)
{
    char **held = find_variable(environment, HELD PRELOAD), **preload = find_variable(environment, PRELOAD);
    bool loader_was_run = !getauxval(AT_BASE); /* as a command, whose options would be lost */
    if (held)
        *held += strlen(HELD);
    else if (preload && runs_a_program(argv) && has_other_library(*preload + strlen(PRELOAD)) &&
             !loader_was_run && !find_variable(environment, PRELOAD_SELF_VARIABLE "="))
        execute_again(argv, environment, preload);
}
