/* "sensor_user SCENARIO EVENT KERNEL_EVENT [PLUG-IN | CPU]" uses the counter sensor as libregul.so does,
 * while it starts threads, forks, moves to another CPU, closes descriptors or uses PAPI itself. It is linked
 * with libregul's archive, and prints "ok", or the check that failed. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/counters/sensor.h"
#include "tests/cases/counters/fed_counter.h"

#define CHECK(condition) check(condition, #condition)

enum {
    THREADS = 4,
    SPARE_FAULTS = 20
};

static struct regul_model model;
static const char *operand;
static pthread_barrier_t together;

static void check(bool passed, const char *condition)
{
    if (!passed) {
        printf("failed: %s\n", condition);
        exit(EXIT_FAILURE);
    }
}

/* Both the fed counter and the kernel's count of page faults rise by this much. */
static void cause_events(long events)
{
    long page_bytes = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, events * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, events * page_bytes, MADV_NOHUGEPAGE);
    for (long page = 0; page < events; page++)
        pages[page * page_bytes] = 1;
    munmap(pages, events * page_bytes);
    fed_bytes += events;
}

static bool is_about(int64_t counted, long events)
{
    return counted >= events && counted <= events + SPARE_FAULTS;
}

static int64_t count(long events)
{
    cause_events(50); /* between samples, where nothing must be counted */
    regul_sensor_start();
    cause_events(events);
    return regul_sensor_stop();
}

static int open_descriptors(void)
{
    int found = 0;
    for (int fd = 0; fd < 1024; fd++)
        found += fcntl(fd, F_GETFD) >= 0;
    return found;
}

static void *count_together(void *number)
{
    long events = 100 * (1 + (long)number);
    count(1);
    regul_sensor_start();
    pthread_barrier_wait(&together);
    cause_events(events);
    pthread_barrier_wait(&together);
    CHECK(is_about(regul_sensor_stop(), events));
    return NULL;
}

static void threads(void)
{
    int before = open_descriptors();
    pthread_barrier_init(&together, NULL, THREADS);
    for (int generation = 0; generation < 10; generation++) {
        pthread_t thread[THREADS];
        for (long i = 0; i < THREADS; i++)
            CHECK(pthread_create(&thread[i], NULL, count_together, (void *)i) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(thread[i], NULL);
    }
    CHECK(open_descriptors() == before);
}

static void overlap(void)
{
    regul_sensor_start();
    cause_events(100);
    CHECK(count(200) == 0);
    CHECK(is_about(regul_sensor_stop(), 350));
}

static void forks(void)
{
    pid_t child = fork();
    count(1);
    CHECK(is_about(count(child ? 100 : 300), child ? 100 : 300));
    if (child == 0)
        exit(EXIT_SUCCESS);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void closes(void)
{
    regul_sensor_start();
    closefrom(3);
    int ends[8][2];
    for (size_t i = 0; i < REGUL_COUNT(ends); i++)
        CHECK(pipe2(ends[i], O_NONBLOCK) == 0 && write(ends[i][1], "mine", 4) == 4);
    CHECK(regul_sensor_stop() < 0);
    count(1);
    CHECK(is_about(count(100), 100));
    for (size_t i = 0; i < REGUL_COUNT(ends); i++) {
        char text[8];
        CHECK(read(ends[i][0], text, sizeof text) == 4 && write(ends[i][1], "more", 4) == 4);
    }
}

static void *count_without_room(void *unused)
{
    int before = open_descriptors();
    CHECK(count(1) == -EMFILE);
    CHECK(open_descriptors() == before);
    return unused;
}

static void few_descriptors_left(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (dup(0) < 40)
        continue;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, count_without_room, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void count_within_papi(void)
{
    count(1);
    CHECK(is_about(count(100), 100));
}

/* The plug-in counts the fed event through PAPI, around a call of ours. */
static void papi(void)
{
    long long (*count_around)(void (*)(void)) = dlsym(dlopen(operand, RTLD_NOW), "count_around");
    CHECK(count_around(count_within_papi) == 201);
    count_within_papi();
}

static void work_on(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    int64_t start_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < 20 * REGUL_MS)
        continue;
}

static int64_t count_on(int first_cpu, int second_cpu)
{
    regul_sensor_start();
    work_on(first_cpu);
    work_on(second_cpu);
    return regul_sensor_stop();
}

/* The event counts on the CPU that the thread starts on, and not on the operand's. */
static void moves(void)
{
    int fast = sched_getcpu(), slow = (int)strtol(operand, NULL, 10);
    CHECK(count_on(fast, fast) > 0);
    CHECK(count_on(fast, slow) == -EAGAIN);
    CHECK(count_on(slow, slow) == -EAGAIN);
    work_on(fast);
    CHECK(count_on(fast, fast) > 0);
}

static void use_sensor(void)
{
    char line[] = "first second";
    strtok(line, " ");
    srandom(1);
    long first_random = random();
    srandom(1);
    errno = EDOM;
    const char *problem = regul_sensor_use(&model);
    check(!problem, problem);
    CHECK(errno == EDOM);
    CHECK(random() == first_random);
    CHECK(strtok(NULL, " ") == line + 6);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"threads", threads}, {"overlap", overlap}, {"forks", forks},
                     {"moves", moves},     {"closes", closes},   {"few_descriptors", few_descriptors_left},
                     {"papi", papi}};
    CHECK(argc >= 4);
    snprintf(model.event, sizeof model.event, "%s", argv[2]);
    snprintf(model.kernel_event, sizeof model.kernel_event, "%s", argv[3]);
    operand = argv[4];
    publish_fed_counter();
    use_sensor();
    count(1);
    for (size_t i = 0; i < REGUL_COUNT(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            puts("ok");
        }
    }
}
