/* Starts regions, and then forks, replaces itself, starts threads or is killed. */
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "delay.h"

static volatile int sink;

CALLED static void regions(int count, int threads)
{
    for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(threads)
        sink = i;
    }
}

static void *in_thread(void *unused)
{
    regions(1, 2);
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    regions(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 3, 2);
    if (strcmp(mode, "fork") == 0) {
        if (fork() == 0) {
            regions(5, 1); /* libgomp's pool does not survive a fork */
            _exit(0);
        }
        wait(NULL);
        regions(1, 2);
    } else if (strcmp(mode, "exec") == 0) {
        execl(argv[0], argv[0], "", "7", NULL);
    } else if (strcmp(mode, "threads") == 0) {
        for (int i = 0; i < 20; i++) {
            pthread_t thread;
            if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
                return 1;
        }
    } else if (strcmp(mode, "kill") == 0) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 0) {
            timed_sleep(100);
            raise(SIGKILL);
        }
    } else if (strcmp(mode, "stay") == 0) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    return 0;
}
