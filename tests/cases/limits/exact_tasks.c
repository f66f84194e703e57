/* exact_tasks team|thread|fork|spawn: after its quick calls with four threads, the program limits its
 * tasks to exactly what it needs, and then starts more. It sets the file that PIDS_MAX names, or else takes a
 * user id that nobody has and sets ulimit -u. */
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/cases/hosts/region.h"

#define TEAM 4
#define UNUSED_IDS 3000000

static void limit_tasks(int most)
{
    const char *path = getenv("PIDS_MAX");
    if (path) {
        FILE *file = fopen(path, "w");
        CHECK(file && fprintf(file, "%d\n", most) > 0 && fclose(file) == 0);
    } else {
        CHECK(setuid(UNUSED_IDS + getpid()) == 0 &&
              setrlimit(RLIMIT_NPROC, &(struct rlimit){most, most}) == 0);
    }
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    omp_set_num_threads(TEAM);
    make_calls(checked_region);
    limit_tasks(TEAM + 1);
    pthread_t thread;
    pid_t child;
    if (strcmp(argv[1], "team") == 0) {
        omp_set_num_threads(TEAM + 1);
    } else if (strcmp(argv[1], "thread") == 0) {
        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    } else if (strcmp(argv[1], "fork") == 0) {
        if ((child = fork()) == 0)
            _exit(0);
        CHECK(child > 0 && wait(NULL) == child);
    } else {
        CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}) == 0 &&
              wait(NULL) == child);
    }
    return run_case(checked_region);
}
