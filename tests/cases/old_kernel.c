/* Usage: old_kernel COMMAND [ARGUMENT]...
 * Runs a command with a seccomp filter that simulates Linux 4.18: later system calls fail with ENOSYS, and
 * later requests to prctl, madvise and perf_event_open with EINVAL. Files in /proc and /sys are not changed.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The last of each kind that Linux 4.18 knows. Numbers from 256 on are older, or belong to security modules.
 */
#define LAST_CALL SYS_rseq
#define LAST_PRCTL PR_SET_SPECULATION_CTRL
#define LAST_ADVICE 19 /* MADV_KEEPONFORK */
#define LAST_SAMPLE_FIELD PERF_SAMPLE_PHYS_ADDR
#define LAST_READ_FORMAT PERF_FORMAT_GROUP
#define LAST_SOFTWARE_EVENT PERF_COUNT_SW_BPF_OUTPUT
#define ATTRIBUTE_BYTES PERF_ATTR_SIZE_VER5
#define ATTRIBUTE_FLAGS 29

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF(test, value, skip_if_so, skip_if_not)                                                             \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, value, skip_if_so, skip_if_not)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define LIMIT_ARGUMENT(call, argument, last)                                                                 \
    IF(BPF_JEQ, call, 0, 5), LOAD(args[argument]), IF(BPF_JGT, last, 0, 2), IF(BPF_JGE, 256, 1, 0),          \
        RETURN(SECCOMP_RET_ERRNO | EINVAL), RETURN(SECCOMP_RET_ALLOW)

static struct sock_filter rules[] = {
    LOAD(nr),
    IF(BPF_JGT, LAST_CALL, 0, 1),
    RETURN(SECCOMP_RET_ERRNO | ENOSYS),
    LIMIT_ARGUMENT(SYS_prctl, 0, LAST_PRCTL),
    LIMIT_ARGUMENT(SYS_madvise, 2, LAST_ADVICE),
    IF(BPF_JEQ, SYS_perf_event_open, 0, 1),
    RETURN(SECCOMP_RET_USER_NOTIF),
    RETURN(SECCOMP_RET_ALLOW),
};

/* Returns an errno, or 0 to let the kernel decide. */
static int judge_event(const struct seccomp_notif *call)
{
    union {
        struct perf_event_attr attr;
        __u64 words[ATTRIBUTE_BYTES / 8];
    } event = {0};
    struct iovec here = {&event, ATTRIBUTE_BYTES}, there = {(void *)call->data.args[0], ATTRIBUTE_BYTES};
    process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0);
    __u64 flags = event.words[offsetof(struct perf_event_attr, read_format) / 8 + 1];
    if (event.attr.sample_type / 2 >= LAST_SAMPLE_FIELD || event.attr.read_format / 2 >= LAST_READ_FORMAT ||
        flags >> ATTRIBUTE_FLAGS)
        return EINVAL;
    return event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config > LAST_SOFTWARE_EVENT ? ENOENT : 0;
}

/* A filter cannot read a structure, so a process answers for perf_event_open until the filter has no users.
 */
static void answer_calls(int listener)
{
    struct pollfd source = {listener, POLLIN, 0};
    while (poll(&source, 1, -1) > 0 && source.revents & POLLIN) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            continue;
        int error = judge_event(&call);
        struct seccomp_notif_resp answer = {call.id, 0, -error, error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

/* It starts before the filter is installed, so as not to be a user of it, and is no child of the command. It
 * reads the listener's number, takes a copy of that descriptor, and writes a byte to say so. */
static pid_t start_answerer(int socket)
{
    pid_t command = getpid(), middle = fork();
    if (middle != 0)
        return middle;
    if (setsid() < 0 || fork() != 0)
        _exit(0);
    dup2(socket, 0);
    closefrom(1);
    int listener;
    if (read(0, &listener, sizeof listener) != sizeof listener)
        _exit(1);
    listener = (int)syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, command, 0), listener, 0);
    if (listener >= 0 && write(0, "", 1) == 1)
        answer_calls(listener);
    _exit(0);
}

int main(int argc, char **argv)
{
    int ends[2];
    if (argc < 2 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return 125;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    waitpid(start_answerer(ends[1]), NULL, 0);
    close(ends[1]);
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int listener =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    char ready;
    if (listener < 0 || write(ends[0], &listener, sizeof listener) < 0 || read(ends[0], &ready, 1) != 1) {
        fputs("old_kernel: cannot install a seccomp filter with a listener\n", stderr);
        return 125;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
