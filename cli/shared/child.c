#include "cli/shared/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "cli/shared/inspect.h"
#include "cli/shared/signal_sentinel.h"
#include "libregul/base/message.h"

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void child_prepare(struct child *child)
{
    *child = (struct child){0};
    sigprocmask(SIG_SETMASK, NULL, &child->inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->inherited_sigchld);
    /* A closed standard descriptor must not become one of regul's files. The program finds it closed. */
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static _Noreturn void become_program(const struct child *child, char **words, pid_t regul, int failures)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one way to pass SIGKILL on */
    if (getppid() != regul)
        _exit(EXIT_REGUL_FAILED);
    sigaction(SIGCHLD, &child->inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    execvp(words[0], words);
    int code = errno;
    _exit(write(failures, &code, sizeof code) == sizeof code ? EXIT_CANNOT_RUN : EXIT_REGUL_FAILED);
}

static int explain_failure(const char *name, int code)
{
    char path[PATH_MAX];
    struct stat status;
    bool missing = code == ENOENT || code == ENOTDIR, found = inspect_find(name, path);
    if (missing && found)
        regul_message(
            "cannot run '%s': its interpreter is missing. Check its first line or its architecture.", name);
    else if (missing && !strchr(name, '/') && access(name, X_OK) == 0)
        regul_message("cannot find '%s' in PATH. For the file in this folder, write './%s'.", name, name);
    else if (missing)
        regul_message("cannot find '%s'. Check its name and PATH.", name);
    else if (found && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        regul_message("cannot run '%s': it is a folder.", name);
    else
        regul_message("cannot run '%s': %s.", name, strerror(code));
    return missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int child_start(struct child *child, char **words)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int failures[2], code = 0;
    pid_t regul = getpid();
    if (pipe2(failures, O_CLOEXEC) < 0 || (child->pid = fork()) < 0) {
        regul_message("cannot start a process: %s.", strerror(errno));
        return EXIT_REGUL_FAILED;
    }
    if (child->pid == 0)
        become_program(child, words, regul, failures[1]);
    close(failures[1]);
    bool failed = read(failures[0], &code, sizeof code) == sizeof code;
    close(failures[0]);
    if (!failed)
        return 0;
    waitpid(child->pid, NULL, 0);
    return explain_failure(words[0], code);
}

/* Whoever is at the other end of a pipe must see it close when the program closes it. What regul inherited is
 * what lacks FD_CLOEXEC. */
static void let_go_of_descriptors(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(folder);
}

static bool asks_to_end(int number)
{
    struct sigaction action;
    return (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

static void pass_on(struct child *child, struct sentinel *sentinel, const siginfo_t *received)
{
    int number = received->si_signo;
    pid_t sender = received->si_code <= 0 ? received->si_pid : -1;
    if (sender == getpid() || (sentinel->pid && sender == sentinel->pid))
        return;
    bool to_group = sentinel_saw(sentinel, number);
    if (sender == child->pid && !to_group) { /* it meant its parent */
        if (getppid() > 1)
            kill(getppid(), number);
        return;
    }
    child->interrupted = child->interrupted || asks_to_end(number);
    pid_t group = getpgid(child->pid);
    if (to_group && group == getpgrp())
        return;
    if (to_group && group == child->pid) /* it has made a group of its own, as timeout and shells do */
        kill(-group, number);
    else if (received->si_code == SI_QUEUE)
        sigqueue(child->pid, number, received->si_value);
    else
        kill(child->pid, number);
}

/* Takes the signal's default action, and returns if that leaves regul alive. */
static void suffer(int number)
{
    struct sigaction before;
    sigset_t set = only(number);
    bool changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before) == 0;
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (changed)
        sigaction(number, &before, NULL);
}

/* The shell learns that the job has stopped from regul, its child. */
static void stop_too(struct sentinel *sentinel, int number)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT))
        return; /* stopping would discard it */
    sentinel_watch(sentinel, true);
    suffer(number);
    sentinel_watch(sentinel, false);
}

static bool has_ended(struct child *child, struct sentinel *sentinel)
{
    while (waitpid(child->pid, &child->status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(child->status))
            return true;
        stop_too(sentinel, WSTOPSIG(child->status));
    }
    return false;
}

void child_wait(struct child *child, char **words)
{
    let_go_of_descriptors();
    struct sentinel sentinel;
    sentinel_start(&sentinel, child->pid, words);
    sigset_t set;
    sigfillset(&set);
    do {
        /* A pending signal goes first: it may be the Ctrl-Z that the program has stopped for. */
        siginfo_t received;
        for (int got = sigwaitinfo(&set, &received); got > 0;
             got = sigtimedwait(&set, &received, &(struct timespec){0}))
            if (got != SIGCHLD || received.si_code <= 0)
                pass_on(child, &sentinel, &received);
    } while (!has_ended(child, &sentinel));
    sentinel_end(&sentinel);
    if (WIFSIGNALED(child->status) && asks_to_end(WTERMSIG(child->status)))
        child->interrupted = true;
    set = only(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void child_release_signals(const struct child *child)
{
    sigset_t set;
    sigfillset(&set);
    while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
        continue;
    set = child->inherited_mask;
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &set, NULL);
}

int child_imitate(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    prctl(PR_SET_DUMPABLE, 0); /* regul's core dump would replace the program's */
    suffer(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* the first process of a container cannot signal itself */
}
