/* Runs events inside a random program, which calls before_step and within_share. Each event checks its own
 * effect, and prints nothing. */
#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events.h"

#define MAX_EVENTS 32
#define MAX_THREADS 128
#define MAX_FILES 2048
#define REUSED_FILES 256 /* regul keeps its descriptors below this number */

static struct event events[MAX_EVENTS];
static atomic_bool done[MAX_EVENTS];
static int event_count, current_step;
static bool reused[REUSED_FILES];
static ino_t reused_inode;
static atomic_int alarms, stray_signals;
static bool timer_runs;

/* The random programs call this one, and libc's is a cancellation point. */
int usleep(useconds_t useconds)
{
    struct timespec left = {0, 1000L * useconds};
    while (syscall(SYS_nanosleep, &left, &left) < 0 && errno == EINTR)
        continue;
    return 0;
}

static void nap(const struct event *event)
{
    usleep(event->numbers[0]);
}

static void call_region(long calls)
{
    for (long call = 0; call < calls; call++) {
        int shares = 0, team = 0;
#pragma omp parallel
        {
            __atomic_fetch_add(&shares, 1, __ATOMIC_RELAXED);
            __atomic_store_n(&team, omp_get_num_threads(), __ATOMIC_RELAXED);
        }
        REQUIRE(shares == team);
    }
}

static void busy(const struct event *event)
{
    call_region(event->numbers[0]);
}

/* Two threads wait for each other without a system call. */
static void meet(const struct event *event)
{
    for (long call = 0; call < event->numbers[0] && omp_get_max_threads() == 2; call++) {
        atomic_int arrived = 0;
#pragma omp parallel
        for (arrived++; arrived < omp_get_num_threads();)
            continue;
    }
}

static void lock_memory(const struct event *event)
{
    REQUIRE(mlockall((int)event->numbers[0]) == 0);
}

static void use_memory(const struct event *event)
{
    size_t bytes = event->numbers[0];
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(memory != MAP_FAILED && munmap(memory, bytes) == 0);
}

static void use_files(const struct event *event)
{
    int files[MAX_FILES];
    REQUIRE(event->numbers[0] <= MAX_FILES);
    for (int i = 0; i < event->numbers[0]; i++)
        REQUIRE((files[i] = dup(STDOUT_FILENO)) >= 0);
    for (int i = 0; i < event->numbers[0]; i++)
        REQUIRE(close(files[i]) == 0);
}

static void *pass_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

static void use_threads(const struct event *event)
{
    pthread_t threads[MAX_THREADS];
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32 << 10);
    pthread_mutex_lock(&gate);
    REQUIRE(event->numbers[0] <= MAX_THREADS);
    for (int i = 0; i < event->numbers[0]; i++)
        REQUIRE((errno = pthread_create(&threads[i], &small, pass_gate, &gate)) == 0);
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < event->numbers[0]; i++)
        pthread_join(threads[i], NULL);
}

static void *call_as_master(void *unused)
{
    omp_set_num_threads(3);
    call_region(30);
    return unused;
}

static void new_master(const struct event *event)
{
    (void)event;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, call_as_master, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* With a number other than 0, the child starts regions. The program must find no child but its own. */
static void fork_child(const struct event *event)
{
    int status;
    pid_t child = fork();
    if (child == 0 && event->numbers[0])
        new_master(event);
    if (child == 0)
        _exit(42);
    REQUIRE(child > 0 && wait(&status) == child && WIFEXITED(status) && WEXITSTATUS(status) == 42);
    REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

/* Closes every descriptor but the standard ones. With a number other than 0, an empty file replaces them. */
static void close_all(const struct event *event)
{
    struct stat status;
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 3; fd < REUSED_FILES; fd++)
        reused[fd] = close(fd) == 0 && event->numbers[0] && fd < limit;
    if (!event->numbers[0])
        return;
    int file = memfd_create("reused", 0);
    REQUIRE(file >= 0 && fstat(file, &status) == 0);
    reused_inode = status.st_ino;
    reused[file] = true;
    for (int fd = 0; fd < REUSED_FILES; fd++)
        REQUIRE(!reused[fd] || dup2(file, fd) == fd);
}

static void check_reused_files(void)
{
    struct stat status;
    for (int fd = 0; fd < REUSED_FILES; fd++)
        REQUIRE(!reused[fd] || (fstat(fd, &status) == 0 && status.st_ino == reused_inode && !status.st_size));
}

static void count_signal(int number)
{
    ++*(number == SIGALRM ? &alarms : &stray_signals);
}

static void handle(int number)
{
    REQUIRE(sigaction(number, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
                      NULL) == 0);
}

static void start_timer(const struct event *event)
{
    struct timeval period = {0, event->numbers[0]};
    handle(SIGALRM);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
    timer_runs = true;
}

/* Handles a signal that nothing in the program causes. */
static void expect_no_signal(const struct event *event)
{
    handle((int)event->numbers[0]);
}

/* Sends the process a signal a number of times, and takes each. All of the program's threads block it. */
static void queue_signals(const struct event *event)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, (int)event->numbers[0]);
    for (int i = 0; i < event->numbers[1]; i++)
        REQUIRE(sigqueue(getpid(), (int)event->numbers[0], (union sigval){i}) == 0);
    siginfo_t info;
    for (int i = 0; i < event->numbers[1]; i++)
        REQUIRE(sigtimedwait(&set, &info, &(struct timespec){0}) > 0 && info.si_value.sival_int == i);
}

static void cancel(const struct event *event)
{
    (void)event;
    pthread_cancel(pthread_self());
}

/* Prints the status of the process, which says how much memory it needs. */
static void measure(const struct event *event)
{
    (void)event;
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    REQUIRE(fd >= 0 && read(fd, text, sizeof text - 1) > 0);
    fputs(text, stderr);
}

static const struct action actions[] = {
    {"nap", nap},
    {"busy", busy},
    {"meet", meet},
    {"lock_memory", lock_memory},
    {"use_memory", use_memory},
    {"use_files", use_files},
    {"use_threads", use_threads},
    {"new_master", new_master},
    {"fork", fork_child},
    {"close_all", close_all},
    {"timer", start_timer},
    {"expect_no_signal", expect_no_signal},
    {"queue_signals", queue_signals},
    {"cancel", cancel},
    {"measure", measure},
    {0},
};

/* The events themselves act on no pending cancellation. */
static void run_once(int index)
{
    if (done[index] || atomic_exchange(&done[index], true))
        return;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    REQUIRE(event_run(&events[index], restrictions) || event_run(&events[index], actions));
    pthread_setcancelstate(state, NULL);
}

static void finish(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    while (timer_runs && !alarms)
        usleep(100);
    REQUIRE(stray_signals == 0);
    check_reused_files();
}

/* The output stays in the buffer until the end, since writing it is a cancellation point. */
static void prepare(void)
{
    static char output[1 << 16];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    for (const char *list = getenv("SURROUNDINGS"); event_read(&list, &events[event_count]);) {
        event_count += events[event_count].step != BEFORE_EXEC;
        REQUIRE(event_count < MAX_EVENTS);
    }
}

void before_step(int step, bool is_end), within_share(void);

/* An event that its share has not reached within its step runs here. */
void before_step(int step, bool is_end)
{
    if (step < 0)
        prepare();
    current_step = step;
    for (int i = 0; i < event_count; i++)
        if (events[i].step + (events[i].thread != IN_SERIAL_CODE) <= step)
            run_once(i);
    if (is_end)
        finish();
}

void within_share(void)
{
    for (int i = 0; i < event_count; i++)
        if (events[i].step == current_step && events[i].thread != IN_SERIAL_CODE && !done[i] &&
            omp_get_level() == 1 && omp_get_thread_num() == events[i].thread % omp_get_num_threads())
            run_once(i);
}
