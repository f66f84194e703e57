/* Uses the sampling API in the way that the last argument names, and prints what it finds. */
#include <pthread.h>
#include <regul.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 2000

static struct regul_mem_options options = {.size = sizeof options, .accesses = REGUL_MEM_FAULTS, .period = 1};
static struct regul_mem_session *session;
static pthread_barrier_t step;
static pid_t worker_id;

static void check(long result)
{
    if (result < 0) {
        printf("%s: %s\n", strerrorname_np((int)-result), regul_mem_error());
        exit(EXIT_SUCCESS);
    }
}

static void touch(const char *name, int pause_us)
{
    size_t page = getpagesize();
    volatile char *start = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)start, PAGES * page, MADV_NOHUGEPAGE);
    check(regul_mem_name((void *)start, PAGES * page, name));
    for (size_t i = 0; i < PAGES; i++) {
        start[i * page] = 1;
        if (pause_us && i % 100 == 0)
            usleep(pause_us);
    }
}

static void *work(void *name)
{
    worker_id = gettid();
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    touch(name, 0);
    return NULL;
}

static void start(void)
{
    check(regul_mem_open(&session, &options));
    check(regul_mem_start(session));
}

static void sample_threads(int chosen)
{
    pthread_t early, late;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&early, NULL, work, "early");
    pthread_barrier_wait(&step);
    options.threads = &worker_id;
    options.thread_count = chosen;
    start();
    pthread_barrier_wait(&step);
    pthread_create(&late, NULL, work, "late");
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    touch("=1+1,\"main\"", 0);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
}

static int count_traffic(void)
{
    struct regul_traffic_session *traffic;
    struct regul_traffic node;
    cpu_set_t first;
    CPU_ZERO(&first);
    CPU_SET(0, &first);
    sched_setaffinity(0, sizeof first, &first);
    check(regul_traffic_open(&traffic));
    touch("pages", 0);
    int nodes = regul_traffic_read(traffic, &node, 1);
    check(nodes);
    printf("%d %d %lu %lu\n", nodes, node.node, (unsigned long)node.read_bytes,
           (unsigned long)node.written_bytes);
    regul_traffic_close(traffic);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    if (strcmp(mode, "traffic") == 0)
        return count_traffic();
    if (strcmp(mode, "all") == 0 || strcmp(mode, "chosen") == 0) {
        sample_threads(mode[0] == 'c');
    } else {
        options.accesses =
            strcmp(mode, "hardware") == 0 ? REGUL_MEM_READS | REGUL_MEM_WRITES : options.accesses;
        options.period = strcmp(mode, "period") == 0 ? 10 : 1;
        options.capacity = strcmp(mode, "capacity") == 0 ? 500 : 0;
        options.buffer_bytes = strcmp(mode, "burst") == 0 ? 4096 : strcmp(mode, "slow") == 0 ? 65536 : 0;
        options.threads = &(pid_t){1};
        options.thread_count = strcmp(mode, "stranger") == 0;
        start();
        touch("pages", strcmp(mode, "slow") == 0 ? 20000 : 0);
    }
    check(regul_mem_stop(session));
    touch("stopped", 0);
    check(regul_mem_export(session, STDOUT_FILENO));
    fprintf(stderr, "%lu\n", (unsigned long)regul_mem_lost(session));
    regul_mem_close(session);
    return EXIT_SUCCESS;
}
