/* "slow_start execlp|wordexp": a share starts this program again, by a call of libc that takes long enough
 * for regul to pin the team meanwhile. The new process must still be allowed all the CPUs. */
#include <string.h>
#include <wordexp.h>

#include "tests/cases/case.h"

#define EMPTY_FOLDERS 30000

static const char *program, *way;
static char cpus[16];

static void by_execlp(void)
{
    static char path[2 * EMPTY_FOLDERS + 16];
    char *end = path;
    for (int i = 0; i < EMPTY_FOLDERS; i++)
        end = stpcpy(end, "/:");
    stpcpy(end, "/proc/self");
    CHECK(setenv("PATH", path, 1) == 0);
    CHECK(execlp("exe", program, "check", cpus, NULL) == 0);
}

static void by_wordexp(void)
{
    wordexp_t words;
    CHECK(setenv("PROGRAM", program, 1) == 0 && setenv("CPUS", cpus, 1) == 0);
    CHECK(wordexp("$(sleep 0.3) $(\"$PROGRAM\" check $CPUS)", &words, WRDE_SHOWERR) == 0);
    CHECK(words.we_wordc == 1);
    puts(words.we_wordv[0]);
    exit(EXIT_SUCCESS);
}

static void call(bool full)
{
#pragma omp parallel
    if (full && omp_get_thread_num() == 1)
        (strcmp(way, "execlp") == 0 ? by_execlp : by_wordexp)();
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    program = argv[0];
    way = argv[1];
    snprintf(cpus, sizeof cpus, "%d", omp_get_num_procs());
    if (argc == 2)
        make_calls(call);
    CHECK(argc == 3 && strcmp(argv[2], cpus) == 0);
    puts("ok");
}
