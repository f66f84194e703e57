/* Reads events, and runs those that restrict the process. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events.h"

void event_fail(const char *condition)
{
    char text[256];
    int length = snprintf(text, sizeof text, "failed with errno %d: %.200s\n", errno, condition);
    syscall(SYS_write, STDERR_FILENO, text, length);
    _exit(77);
}

bool event_read(const char **list, struct event *event)
{
    char *at = (char *)*list;
    if (!at || !*at)
        return false;
    bool early = strncmp(at, "exec", 4) == 0;
    event->step = early ? BEFORE_EXEC : (int)strtol(at, &at, 10);
    event->thread = *at == '.' ? (int)strtol(at + 1, &at, 10) : IN_SERIAL_CODE;
    at = strchr(at, ':');
    REQUIRE(at && sscanf(at + 1, "%23[a-z_]", event->name) == 1);
    at += 1 + strlen(event->name);
    for (event->count = 0; event->count < MAX_NUMBERS && (*at == ':' || *at == ',');)
        event->numbers[event->count++] = strtol(at + 1, &at, 10);
    REQUIRE(*at == ' ' || !*at);
    *list = at + (*at == ' ');
    return true;
}

bool event_run(const struct event *event, const struct action *actions)
{
    while (actions->name && strcmp(actions->name, event->name) != 0)
        actions++;
    if (actions->name)
        actions->run(event);
    return actions->name;
}

/* A resource and its soft limit. */
static void limit(const struct event *event)
{
    struct rlimit both;
    REQUIRE(getrlimit(event->numbers[0], &both) == 0);
    both.rlim_cur = (rlim_t)event->numbers[1] < both.rlim_max ? (rlim_t)event->numbers[1] : both.rlim_max;
    REQUIRE(setrlimit(event->numbers[0], &both) == 0);
}

static void user(const struct event *event)
{
    REQUIRE(setgid(event->numbers[0]) == 0 && setuid(event->numbers[0]) == 0);
}

/* The way to install it, the result for the listed calls, the result for all others, and then the calls. The
 * ways are prctl, seccomp, and seccomp for all threads. */
static void filter(const struct event *event)
{
    struct sock_filter code[MAX_NUMBERS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_fprog program = {1, code};
    for (int i = 3; i < event->count; i++)
        code[program.len++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, event->numbers[i], event->count - i, 0);
    code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, event->numbers[2]);
    code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, event->numbers[1]);
    long way = event->numbers[0], flags = way == 2 ? SECCOMP_FILTER_FLAG_TSYNC : 0;
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE((way == 0 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
                      : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)) == 0);
}

/* The way to set it, and the calling thread's policy. */
static void schedule(const struct event *event)
{
    int way = (int)event->numbers[0], policy = (int)event->numbers[1];
    struct sched_param priority = {policy == SCHED_FIFO || policy == SCHED_RR};
    struct {
        uint32_t size, policy;
        uint64_t flags;
        uint32_t nice, priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, policy, 0, 0, priority.sched_priority, 0, 0, 0};
    if (policy == SCHED_DEADLINE) {
        attributes.flags = 1; /* its children are ordinary threads. Otherwise it could have none */
        attributes.runtime_ns = 200000;
        attributes.deadline_ns = attributes.period_ns = 1000000;
        way = 2;
    }
    REQUIRE((way == 0   ? sched_setscheduler(0, policy, &priority)
             : way == 1 ? pthread_setschedparam(pthread_self(), policy, &priority)
                        : syscall(SYS_sched_setattr, 0, &attributes, 0)) == 0);
}

static void block(const struct event *event)
{
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < event->count; i++)
        sigaddset(&set, (int)event->numbers[i]);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
}

static void ignore(const struct event *event)
{
    REQUIRE(signal((int)event->numbers[0], SIG_IGN) != SIG_ERR);
}

static void close_one(const struct event *event)
{
    close((int)event->numbers[0]);
}

/* Marks a moment in a trace of system calls. Nothing else makes this call. */
static void mark(const struct event *event)
{
    (void)event;
    syscall(SYS_getsid, 0);
}

const struct action restrictions[] = {
    {"limit", limit},       {"user", user},   {"filter", filter},
    {"schedule", schedule}, {"block", block}, {"ignore", ignore},
    {"close", close_one},   {"mark", mark},   {0},
};
