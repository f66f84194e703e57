#include "lab/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/sys/proc.h"

#define BEGIN_SIGNAL SIGUSR1
#define GRACE_NS REGUL_SECOND

struct supervisor {
    struct lab_workload_shared *shared;
    pid_t first;
    size_t line_length;
};

static sigset_t signal_set(int one, int other)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, one);
    sigaddset(&set, other);
    return set;
}

static _Noreturn void run_workload(const char *command, const struct lab_stream *stream,
                                   struct lab_workload_shared *shared)
{
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!command)
        lab_stream_run(stream, &shared->link);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
}

/* Returns whether it read anything. */
static bool keep_last_line(struct supervisor *supervisor, int fd)
{
    char text[4096], *line = supervisor->shared->last_line;
    ssize_t length = read(fd, text, sizeof text);
    for (ssize_t i = 0; i < length; i++) {
        if (text[i] == '\n' || text[i] == '\r') {
            supervisor->line_length = 0;
        } else if (supervisor->line_length + 1 < sizeof supervisor->shared->last_line) {
            line[supervisor->line_length++] = text[i];
            line[supervisor->line_length] = '\0';
        }
    }
    return length > 0;
}

/* Returns whether a descendant is left. Orphans become the supervisor's children. */
static bool reap(struct supervisor *supervisor)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == supervisor->first)
            supervisor->shared->status = status;
    return pid == 0;
}

static bool kill_child(pid_t pid, void *context)
{
    (void)context;
    kill(pid, SIGKILL);
    return true;
}

/* A descendant that has left the process group is killed once it is orphaned and so becomes a child. */
static void end_descendants(struct supervisor *supervisor)
{
    kill(0, SIGTERM);
    kill(0, SIGCONT);
    sigset_t ended = signal_set(SIGCHLD, SIGCHLD);
    for (int64_t began_ns = regul_now_ns(); reap(supervisor) && regul_now_ns() - began_ns < 3 * GRACE_NS;) {
        if (regul_now_ns() - began_ns > GRACE_NS)
            regul_proc_each_child(AT_FDCWD, "/proc/self/task", kill_child, NULL);
        sigtimedwait(&ended, NULL, &(struct timespec){.tv_nsec = 50 * REGUL_MS});
    }
    kill(0, SIGKILL); /* in case /proc does not list children */
}

static _Noreturn void fail_to_start(struct lab_workload_shared *shared)
{
    snprintf(shared->last_line, sizeof shared->last_line, "cannot start: %s", strerror(errno));
    shared->status = W_EXITCODE(126, 0);
    _exit(EXIT_FAILURE);
}

static void detach_from_regul(struct lab_workload_shared *shared)
{
    if (setsid() < 0)
        fail_to_start(shared);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(null, fd) < 0)
            fail_to_start(shared);
    closefrom(STDERR_FILENO + 1);
}

/* The supervisor's main function. It is entered with every signal blocked. */
static _Noreturn void supervise(const char *command, const struct lab_stream *stream,
                                struct lab_workload_shared *shared, pid_t regul)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    detach_from_regul(shared);
    sigset_t signals = signal_set(BEGIN_SIGNAL, SIGTERM);
    int number = 0, errors[2];
    if (getppid() != regul || sigwait(&signals, &number) != 0 || number != BEGIN_SIGNAL)
        _exit(EXIT_SUCCESS);
    signals = signal_set(SIGCHLD, SIGTERM);
    struct supervisor supervisor = {.shared = shared};
    int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (signal_fd < 0 || pipe2(errors, O_CLOEXEC) < 0 || (supervisor.first = fork()) < 0)
        fail_to_start(shared);
    if (supervisor.first == 0) {
        dup2(errors[1], STDERR_FILENO);
        run_workload(command, stream, shared);
    }
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    while (reap(&supervisor)) {
        struct pollfd fds[] = {{signal_fd, POLLIN, 0}, {errors[0], POLLIN, 0}};
        struct signalfd_siginfo received;
        poll(fds, REGUL_COUNT(fds), -1);
        keep_last_line(&supervisor, errors[0]);
        if (fds[0].revents && read(signal_fd, &received, sizeof received) > 0 &&
            received.ssi_signo == SIGTERM)
            end_descendants(&supervisor);
    }
    while (keep_last_line(&supervisor, errors[0]))
        continue;
    _exit(EXIT_SUCCESS);
}

bool lab_workload_prepare(struct lab_workload *workload, const char *command, const struct lab_stream *stream,
                          char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_workload_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return lab_fail(problem, "cannot start a workload: %s.", strerror(errno));
    shared->status = W_EXITCODE(0, SIGKILL); /* this stays if the supervisor itself is killed */
    shared->link.working_set_bytes = command ? 0 : stream->load.working_set_bytes;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t regul = getpid(), pid = fork();
    if (pid == 0)
        supervise(command, stream, shared, regul);
    if (pid < 0) {
        lab_fail(problem, "cannot start a workload: %s.", strerror(errno));
        munmap(shared, sizeof *shared);
    } else {
        *workload = (struct lab_workload){.pid = pid, .shared = shared};
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid > 0;
}

void lab_workload_begin(const struct lab_workload *workload)
{
    kill(workload->pid, BEGIN_SIGNAL);
}

bool lab_workload_poll(struct lab_workload *workload)
{
    if (workload->pid && waitpid(workload->pid, NULL, WNOHANG) != 0)
        workload->pid = 0;
    return workload->pid;
}

void lab_workload_stop(struct lab_workload *workload)
{
    if (!lab_workload_poll(workload))
        return;
    workload->stopped = true;
    kill(workload->pid, SIGTERM);
    kill(workload->pid, SIGCONT);
}

void lab_workload_free(struct lab_workload *workload)
{
    lab_workload_stop(workload);
    while (workload->pid && waitpid(workload->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (workload->shared)
        munmap(workload->shared, sizeof *workload->shared);
    *workload = (struct lab_workload){0};
}
