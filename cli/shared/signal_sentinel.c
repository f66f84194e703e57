#include "cli/shared/signal_sentinel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/base/util.h"

#define NAME "(signals)"
#define WATCH_INTERVAL_MS 50
#define ANSWER_TIMEOUT_MS 2000

/* A request is one of these, or the number of a signal. The answer is that number, negated if not seen. */
enum {
    START_WATCHING = -1,
    STOP_WATCHING = -2,
};

/* Otherwise "pkill regul" would signal the sentinel too, and look like a signal to the group. */
static void change_name(char **words)
{
    prctl(PR_SET_NAME, NAME);
    while (words[1])
        words++;
    size_t size = strchr(*words, '\0') - program_invocation_name;
    memset(program_invocation_name, 0, size);
    snprintf(program_invocation_name, size, NAME);
}

static bool is_stopped(pid_t pid)
{
    char path[32], text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *name_end = regul_read_file(path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    return name_end && strncmp(name_end, ") T", 3) == 0;
}

static bool take_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
}

static void serve(int socket, pid_t regul, pid_t program)
{
    for (bool watching = false;;) {
        struct pollfd requests = {.fd = socket, .events = POLLIN};
        int request;
        if (poll(&requests, 1, watching ? WATCH_INTERVAL_MS : -1) <= 0) {
            if (watching && !is_stopped(program))
                kill(regul, SIGCONT);
        } else if (read(socket, &request, sizeof request) != sizeof request) {
            return;
        } else if (request < 0) {
            watching = request == START_WATCHING;
        } else {
            int answer = take_signal(request) ? request : -request;
            send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
        }
    }
}

void sentinel_start(struct sentinel *sentinel, pid_t program, char **words)
{
    *sentinel = (struct sentinel){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    pid_t regul = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        change_name(words);
        close(ends[0]);
        serve(ends[1], regul, program);
        _exit(0);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *sentinel = (struct sentinel){.pid = pid, .socket = ends[0]};
}

static bool send_request(struct sentinel *sentinel, int request)
{
    return sentinel->pid &&
           send(sentinel->socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof request;
}

/* Makes the sentinel consume its pending copy of the signal. Returns whether it had one. */
static bool take_from_sentinel(struct sentinel *sentinel, int number)
{
    if (!send_request(sentinel, number))
        return false;
    struct pollfd answers = {.fd = sentinel->socket, .events = POLLIN};
    int answer;
    while (poll(&answers, 1, ANSWER_TIMEOUT_MS) > 0 &&
           read(sentinel->socket, &answer, sizeof answer) == sizeof answer)
        if (answer == number || answer == -number) /* any other answers a request that timed out */
            return answer > 0;
    return false;
}

bool sentinel_saw(struct sentinel *sentinel, int number)
{
    /* If the group was stopped and only regul continued, wake the sentinel and discard that SIGCONT. */
    if (sentinel->pid && is_stopped(sentinel->pid) && kill(sentinel->pid, SIGCONT) == 0)
        take_from_sentinel(sentinel, SIGCONT);
    bool seen = take_from_sentinel(sentinel, number);
    /* Standard signals do not queue. If this one was sent again after regul took it, the two may have merged
     * in the sentinel, and the second would look like one for regul alone. So regul merges them too. */
    while (seen && number < SIGRTMIN && take_signal(number))
        take_from_sentinel(sentinel, number);
    return seen;
}

void sentinel_watch(struct sentinel *sentinel, bool watching)
{
    send_request(sentinel, watching ? START_WATCHING : STOP_WATCHING);
}

void sentinel_end(struct sentinel *sentinel)
{
    if (!sentinel->pid)
        return;
    kill(sentinel->pid, SIGKILL);
    waitpid(sentinel->pid, NULL, 0);
    close(sentinel->socket);
}
