/* Prints the threads that the process has beyond its team. After a
 * pause it checks that the idle workers sleep for good, as they do without regul. With the argument "block",
 * every worker blocks SIGSYS. */
#include <glob.h>
#include <signal.h>
#include <string.h>

#include "tests/cases/hosts/region.h"

#define PAUSE_US 200000
#define MOST_PAUSES 15

static int count_threads(void)
{
    glob_t found;
    CHECK(glob("/proc/self/task/*", 0, NULL, &found) == 0);
    int threads = (int)found.gl_pathc;
    globfree(&found);
    return threads;
}

/* It leaves out regul's monitor, which has a name of its own. */
static long count_worker_sleeps(void)
{
    glob_t found;
    long total = 0;
    CHECK(glob("/proc/self/task/*/status", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char text[4096] = "";
        FILE *file = fopen(found.gl_pathv[i], "re");
        CHECK(file && fread(text, 1, sizeof text - 1, file) > 0);
        fclose(file);
        const char *label = "\nvoluntary_ctxt_switches:", *line = strstr(text, label);
        if (line && !strstr(text, "regul-monitor") &&
            atoi(strstr(text, "\nPid:") + strlen("\nPid:")) != getpid())
            total += atol(line + strlen(label));
    }
    globfree(&found);
    return total;
}

int main(int argc, char **argv)
{
    sigset_t sigsys, pending;
    sigemptyset(&sigsys);
    sigaddset(&sigsys, SIGSYS);
    bool blocks = argc > 1 && strcmp(argv[1], "block") == 0;
#pragma omp parallel
    if (blocks && omp_get_thread_num() > 0)
        pthread_sigmask(SIG_BLOCK, &sigsys, NULL);

    make_calls(checked_region);
    printf("%d more threads\n", count_threads() - omp_get_max_threads());
    for (long pauses = 0, before = -1, sleeps; (sleeps = count_worker_sleeps()) != before; before = sleeps) {
        CHECK(pauses++ < MOST_PAUSES);
        usleep(PAUSE_US);
    }
    make_calls(checked_region);
#pragma omp parallel private(pending)
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGSYS));
}
