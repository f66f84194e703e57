#include "cli/shared/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "cli/shared/inherited.h"
#include "cli/shared/inspect.h"
#include "cli/shared/signal_sentinel.h"
#include "libregul/base/message.h"

static sigset_t set_of(int number)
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
    /* Occupy closed standard descriptors, so that no file of regul's gets them. exec closes them again. */
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* Returns the errno of a failure. */
static int exec_with_inherited_signals(const struct child *child, char **words)
{
    sigaction(SIGCHLD, &child->inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    execvp(words[0], words);
    return errno;
}

static _Noreturn void exec_program(const struct child *child, char **words, pid_t regul, int error_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* regul cannot catch a SIGKILL to forward it */
    if (getppid() != regul)
        _exit(EXIT_REGUL_FAILED);
    int code = exec_with_inherited_signals(child, words);
    _exit(write(error_fd, &code, sizeof code) == sizeof code ? EXIT_CANNOT_RUN : EXIT_REGUL_FAILED);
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
        regul_message("cannot find '%s'. Check its name%s.", name, strchr(name, '/') ? "" : " and PATH");
    else if (found && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        regul_message("cannot run '%s': it is a folder.", name);
    else
        regul_message("cannot run '%s': %s.", name, strerror(code));
    return missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int child_replace(struct child *child, char **words)
{
    return explain_failure(words[0], exec_with_inherited_signals(child, words));
}

int child_start(struct child *child, char **words)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int error_pipe[2], code = 0;
    pid_t regul = getpid();
    if (pipe2(error_pipe, O_CLOEXEC) < 0 || (child->pid = fork()) < 0) {
        regul_message("cannot start a process: %s.", strerror(errno));
        return EXIT_REGUL_FAILED;
    }
    if (child->pid == 0)
        exec_program(child, words, regul, error_pipe[1]);
    close(error_pipe[1]);
    bool failed = read(error_pipe[0], &code, sizeof code) == sizeof code;
    close(error_pipe[0]);
    if (!failed)
        return 0;
    waitpid(child->pid, NULL, 0);
    return explain_failure(words[0], code);
}

/* When the program closes a pipe, the other end must see that, so regul cannot keep a copy. */
static void close_inherited_descriptors(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
    inherited_close_descriptors();
}

bool child_is_interrupt(int number)
{
    struct sigaction action;
    return (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

static bool is_pending(int number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

static bool is_from_terminal(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGHUP || number == SIGTSTP ||
           number == SIGTTIN || number == SIGTTOU || number == SIGCONT || number == SIGWINCH;
}

/* Whether a timer or a descriptor of a library in regul's process raised the signal. regul installs no
 * handler, so a handler is such a library's. Without one, a SIGALRM is from an alarm that regul inherited. */
static bool is_for_library(const siginfo_t *received)
{
    int code = received->si_code;
    struct sigaction action;
    if (code == SI_USER || code == SI_QUEUE || code == SI_TKILL || is_from_terminal(received->si_signo))
        return false;
    return code == SI_TIMER || (sigaction(received->si_signo, NULL, &action) == 0 &&
                                action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN);
}

static void forward_signal(struct child *child, struct sentinel *sentinel, const siginfo_t *received)
{
    int number = received->si_signo;
    pid_t sender = received->si_code <= 0 ? received->si_pid : -1;
    if (sender == getpid() || is_for_library(received) || (sentinel->pid && sender == sentinel->pid))
        return;
    bool to_group = sentinel_saw(sentinel, number);
    /* A later SIGCONT cancels a stop signal. It also clears the sentinel's copy, so to_group may be wrong. */
    if ((number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) && is_pending(SIGCONT))
        return;
    if (sender == child->pid && !to_group) { /* the program signalled its parent, and meant regul's */
        if (getppid() > 1)
            kill(getppid(), number);
        return;
    }
    child->interrupted = child->interrupted || child_is_interrupt(number);
    pid_t group = getpgid(child->pid);
    if (to_group && group == getpgrp())
        return;
    if (to_group && group == child->pid) /* the program leads its own group, as timeout and shells do */
        kill(-group, number);
    else if (received->si_code == SI_QUEUE)
        sigqueue(child->pid, number, received->si_value);
    else
        kill(child->pid, number);
}

/* Takes the signal's default action, and returns if that leaves regul alive. */
static void raise_with_default_action(int number)
{
    struct sigaction before;
    sigset_t set = set_of(number);
    bool changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before) == 0;
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (changed)
        sigaction(number, &before, NULL);
}

/* A shell waits for regul and not for the program, so regul must stop when the program does. */
static void stop_with_program(struct sentinel *sentinel, int number)
{
    if (is_pending(SIGCONT))
        return; /* stopping would discard it */
    sentinel_watch(sentinel, true);
    raise_with_default_action(number);
    sentinel_watch(sentinel, false);
}

static bool has_ended(struct child *child, struct sentinel *sentinel)
{
    while (waitpid(child->pid, &child->status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(child->status))
            return true;
        stop_with_program(sentinel, WSTOPSIG(child->status));
    }
    return false;
}

void child_wait(struct child *child, char **words)
{
    close_inherited_descriptors();
    struct sentinel sentinel;
    sentinel_start(&sentinel, child->pid, words);
    sigset_t set;
    sigfillset(&set);
    do {
        /* Take pending signals before waitpid: one may be the Ctrl-Z that stopped the program. */
        siginfo_t received;
        for (int got = sigwaitinfo(&set, &received); got > 0;
             got = sigtimedwait(&set, &received, &(struct timespec){0}))
            if (got != SIGCHLD || received.si_code <= 0)
                forward_signal(child, &sentinel, &received);
    } while (!has_ended(child, &sentinel));
    sentinel_end(&sentinel);
    if (WIFSIGNALED(child->status) && child_is_interrupt(WTERMSIG(child->status)))
        child->interrupted = true;
    set = set_of(SIGTSTP);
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

int child_exit_status(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    prctl(PR_SET_DUMPABLE, 0); /* regul's core dump would replace the program's */
    raise_with_default_action(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* the first process of a container cannot signal itself */
}
