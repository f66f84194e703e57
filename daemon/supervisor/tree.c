#include "daemon/supervisor/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/sys/pid.h"
#include "libregul/sys/proc.h"

struct member {
    pid_t pid;
    int fd;
    int sigcont_pipe[2]; /* a pipe whose closing sends it SIGCONT, or -1 */
    bool stopped;
    struct regul_pid_status status; /* at the last scan */
};

/* Parents come before their children. */
static struct member *members;
static size_t count;
static pid_t leader;

static struct member *find(pid_t pid)
{
    for (size_t i = 0; i < count; i++)
        if (members[i].pid == pid)
            return &members[i];
    return NULL;
}

/* A child keeps its pid until the caller reaps it, so kill is safe for it. kill also reaches the first
 * process of a pid namespace on every kernel, and such a process becomes a child once its parent has ended.
 */
static bool signal_member(const struct member *member, int signal)
{
    siginfo_t info;
    if (!regul_pid_has_signal_call() &&
        waitid(P_PID, member->pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        return regul_pid_signal(member->fd, member->pid, 0) && kill(member->pid, signal) == 0;
    return regul_pid_signal(member->fd, member->pid, signal);
}

static void close_sigcont_pipe(int ends[2])
{
    for (int end = 0; end < 2; end++) {
        if (ends[end] >= 0)
            close(ends[end]);
        ends[end] = -1;
    }
}

/* Opens a pipe that sends SIGCONT to its owner when the caller dies: whichever end closes first, the other
 * raises the signal. A negative owner is a process group. F_SETOWN takes a pid, so if process_fd is given,
 * the signal is enabled only after a check that the pid has not been reused. */
static bool open_sigcont_pipe(int ends[2], pid_t owner, int process_fd)
{
    bool armed = pipe2(ends, O_CLOEXEC) == 0;
    for (int end = 0; end < 2 && armed; end++)
        armed = fcntl(ends[end], F_SETOWN, owner) == 0 && fcntl(ends[end], F_SETSIG, SIGCONT) == 0 &&
                (process_fd < 0 || regul_pid_signal(process_fd, owner, 0)) &&
                fcntl(ends[end], F_SETFL, O_ASYNC) == 0;
    if (!armed)
        close_sigcont_pipe(ends);
    return armed;
}

static void stop_member(struct member *member)
{
    bool armed =
        member->sigcont_pipe[0] >= 0 || open_sigcont_pipe(member->sigcont_pipe, member->pid, member->fd);
    if (armed && signal_member(member, SIGSTOP))
        member->stopped = true;
}

/* Reads every member's status, and forgets those that are gone. */
static void refresh_members(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (regul_pid_read(members[i].fd, &members[i].status) || signal_member(&members[i], 0)) {
            members[kept++] = members[i];
        } else {
            close_sigcont_pipe(members[i].sigcont_pipe);
            close(members[i].fd);
        }
    }
    count = kept;
}

/* If the parent still exists after its child's status was read, its pid was not reused in between. */
static bool is_in_tree(pid_t parent)
{
    const struct member *member = find(parent);
    struct regul_pid_status status;
    return parent == getpid() || (member && regul_pid_read(member->fd, &status));
}

/* A regul_pid_visitor. The context points to a bool that says whether to stop a new member. */
static bool add_if_descendant(pid_t pid, void *stop)
{
    if (pid <= 0 || find(pid))
        return true;
    struct member member = {.pid = pid, .fd = regul_pid_open(pid), .sigcont_pipe = {-1, -1}};
    if (member.fd < 0)
        return true;
    bool descendant = regul_pid_read(member.fd, &member.status) && is_in_tree(member.status.parent);
    struct member *larger = descendant ? reallocarray(members, count + 1, sizeof *members) : NULL;
    if (!larger) {
        close(member.fd);
        return true;
    }
    members = larger;
    if (*(bool *)stop)
        stop_member(&member);
    members[count++] = member;
    return true;
}

static void scan(bool stop)
{
    refresh_members();
    if (access("/proc/thread-self/children", R_OK) < 0) { /* the kernel does not list children */
        size_t before;
        do {
            before = count;
            regul_proc_each_id(AT_FDCWD, "/proc", add_if_descendant, &stop);
        } while (count > before);
        return;
    }
    regul_proc_each_child(AT_FDCWD, "/proc/self/task", add_if_descendant, &stop);
    for (size_t i = 0; i < count; i++)
        regul_proc_each_child(members[i].fd, "task", add_if_descendant, &stop);
}

/* The pipe is never closed. The kernel ties it to the group itself, so reuse of the number does no harm. */
void tree_set_leader(pid_t pid)
{
    int ends[2] = {-1, -1};
    leader = pid && open_sigcont_pipe(ends, -pid, -1) ? pid : 0;
}

/* The group goes first, because a process that is woken to stop may take the CPU from the caller. */
bool tree_stop(void)
{
    bool settled = true;
    if (leader)
        kill(-leader, SIGSTOP);
    for (size_t i = 0; i < count; i++)
        stop_member(&members[i]);
    scan(true);
    for (size_t i = 0; i < count; i++)
        settled = settled && (!members[i].stopped || strchr("TtZX", members[i].status.state));
    return settled;
}

/* Children go first, so that a shell with job control does not find one of them stopped. */
void tree_continue(void)
{
    for (size_t i = count; i-- > 0;) {
        if (members[i].stopped)
            signal_member(&members[i], SIGCONT);
        members[i].stopped = false;
    }
    if (leader)
        kill(-leader, SIGCONT);
}

void tree_signal(int signal)
{
    scan(false);
    for (size_t i = 0; i < count; i++)
        signal_member(&members[i], signal);
}

static bool move_thread(pid_t thread, void *cpus)
{
    sched_setaffinity(thread, sizeof(cpu_set_t), cpus);
    return true;
}

void tree_move(const cpu_set_t *cpus)
{
    scan(false);
    for (size_t i = 0; i < count; i++)
        regul_proc_each_id(members[i].fd, "task", move_thread, (void *)cpus);
}

struct tree_usage tree_measure(void)
{
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    struct tree_usage usage = {.cpu_ns = (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * REGUL_SECOND +
                                         (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * REGUL_US};
    scan(false);
    for (size_t i = 0; i < count; i++) {
        const struct regul_pid_status *status = &members[i].status;
        usage.cpu_ns += status->cpu_ns + status->reaped_cpu_ns;
        usage.resident_bytes += status->resident_bytes;
        usage.active |= status->state == 'R' || status->state == 'D';
    }
    return usage;
}

/* A process that may not be traced counts with its whole resident size, and one that is ending with none. */
int64_t tree_proportional_bytes(void)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        char text[1024];
        ssize_t length = regul_read_file_at(members[i].fd, "smaps_rollup", text, sizeof text);
        const char *line = length > 0 ? strstr(text, "\nPss:") : NULL;
        if (line)
            bytes += 1024 * strtoll(line + strlen("\nPss:"), NULL, 10);
        else if (regul_pid_read(members[i].fd, &members[i].status))
            bytes += members[i].status.resident_bytes;
    }
    return bytes;
}
