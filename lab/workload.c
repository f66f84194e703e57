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

#include "lab/threads.h"
#include "libregul/base/util.h"

#define BEGIN_SIGNAL SIGUSR1
#define GRACE_NS REGUL_SECOND

struct watcher {
    struct lab_board *board;
    pid_t first;
    size_t line_length;
};

static sigset_t pair_of(int one, int other)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, one);
    sigaddset(&set, other);
    return set;
}

static _Noreturn void work(const char *command, const struct lab_stream *stream, struct lab_board *board)
{
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!command)
        lab_stream_run(stream, &board->link);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
}

/* Returns whether it read anything. */
static bool keep_last_line(struct watcher *watcher, int fd)
{
    char text[4096], *line = watcher->board->last_line;
    ssize_t length = read(fd, text, sizeof text);
    for (ssize_t i = 0; i < length; i++) {
        if (text[i] == '\n' || text[i] == '\r') {
            watcher->line_length = 0;
        } else if (watcher->line_length + 1 < sizeof watcher->board->last_line) {
            line[watcher->line_length++] = text[i];
            line[watcher->line_length] = '\0';
        }
    }
    return length > 0;
}

/* Returns whether a descendant is left. Orphans become the watcher's children. */
static bool reap(struct watcher *watcher)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == watcher->first)
            watcher->board->status = status;
    return pid == 0;
}

/* Those that have left the process group are found as children, one generation at a time. */
static void end_descendants(struct watcher *watcher)
{
    kill(0, SIGTERM);
    kill(0, SIGCONT);
    sigset_t ended = pair_of(SIGCHLD, SIGCHLD);
    for (int64_t began_ns = regul_now_ns(); reap(watcher) && regul_now_ns() - began_ns < 3 * GRACE_NS;) {
        struct lab_threads children = {0};
        if (regul_now_ns() - began_ns > GRACE_NS)
            lab_threads_add_children(&children, getpid(), getpid());
        for (size_t i = 0; i < children.count; i++)
            kill(children.ids[i], SIGKILL);
        free(children.ids);
        sigtimedwait(&ended, NULL, &(struct timespec){.tv_nsec = 50 * REGUL_MS});
    }
    kill(0, SIGKILL); /* for a kernel that does not list children */
}

static _Noreturn void fail_to_start(struct lab_board *board)
{
    snprintf(board->last_line, sizeof board->last_line, "cannot start: %s", strerror(errno));
    board->status = W_EXITCODE(126, 0);
    _exit(EXIT_FAILURE);
}

static void leave_regul(struct lab_board *board)
{
    if (setsid() < 0)
        fail_to_start(board);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(null, fd) < 0)
            fail_to_start(board);
    closefrom(STDERR_FILENO + 1);
}

/* It starts with every signal blocked. */
static _Noreturn void watch(const char *command, const struct lab_stream *stream, struct lab_board *board,
                            pid_t regul)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    leave_regul(board);
    sigset_t signals = pair_of(BEGIN_SIGNAL, SIGTERM);
    int number = 0, errors[2];
    if (getppid() != regul || sigwait(&signals, &number) != 0 || number != BEGIN_SIGNAL)
        _exit(EXIT_SUCCESS);
    signals = pair_of(SIGCHLD, SIGTERM);
    struct watcher watcher = {.board = board};
    int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (signal_fd < 0 || pipe2(errors, O_CLOEXEC) < 0 || (watcher.first = fork()) < 0)
        fail_to_start(board);
    if (watcher.first == 0) {
        dup2(errors[1], STDERR_FILENO);
        work(command, stream, board);
    }
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    while (reap(&watcher)) {
        struct pollfd fds[] = {{signal_fd, POLLIN, 0}, {errors[0], POLLIN, 0}};
        struct signalfd_siginfo received;
        poll(fds, REGUL_COUNT(fds), -1);
        keep_last_line(&watcher, errors[0]);
        if (fds[0].revents && read(signal_fd, &received, sizeof received) > 0 &&
            received.ssi_signo == SIGTERM)
            end_descendants(&watcher);
    }
    while (keep_last_line(&watcher, errors[0]))
        continue;
    _exit(EXIT_SUCCESS);
}

bool lab_workload_prepare(struct lab_workload *workload, const char *command, const struct lab_stream *stream,
                          char problem[static LAB_PROBLEM_SIZE])
{
    struct lab_board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return lab_fail(problem, "cannot start a workload: %s.", strerror(errno));
    board->status = W_EXITCODE(0, SIGKILL); /* which is what a watcher's death means */
    board->link.working_set_bytes = command ? 0 : stream->load.working_set_bytes;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t regul = getpid(), pid = fork();
    if (pid == 0)
        watch(command, stream, board, regul);
    if (pid < 0) {
        lab_fail(problem, "cannot start a workload: %s.", strerror(errno));
        munmap(board, sizeof *board);
    } else {
        *workload = (struct lab_workload){.pid = pid, .board = board};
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
    if (workload->board)
        munmap(workload->board, sizeof *workload->board);
    *workload = (struct lab_workload){0};
}
