/* touch_pages PAGES [wait]: the main thread, a second thread and a child process each fault that many pages
 * in, and sleep 100 times. With "wait" it first prints a line, with the second thread running, and then
 * waits for a line of input. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long pages;
static pthread_barrier_t go;

static void touch(void)
{
    long page_size = sysconf(_SC_PAGESIZE);
    volatile char *page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        abort();
    for (long i = 0; i < pages; i++) {
        *page = 1;
        madvise((void *)page, page_size, MADV_DONTNEED);
    }
    for (int i = 0; i < 100; i++)
        usleep(500);
}

static void *touch_later(void *unused)
{
    pthread_barrier_wait(&go);
    touch();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pages = strtol(argv[1], NULL, 10);
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&thread, NULL, touch_later, NULL);
    if (argc > 2 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
        return EXIT_FAILURE;
    touch_later(NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        touch();
    else
        wait(NULL);
}
