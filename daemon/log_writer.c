#include "daemon/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define BACKLOG_BYTES (1 << 20)

static int backlog[2]; /* a pipe. A line is shorter than PIPE_BUF, so it goes in whole or not at all */
static atomic_long dropped;
static pthread_t thread;

static void add_line(const char *line, size_t length)
{
    if (write(backlog[1], line, length) < 0)
        dropped++;
}

/* Another process may have made the descriptor non-blocking. */
static void write_all(const char *text, size_t length)
{
    while (length) {
        ssize_t written = write(STDERR_FILENO, text, length);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return;
        if (written < 0)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        text += MAX(written, 0);
        length -= MAX(written, 0);
    }
}

static void *write_lines(void *unused)
{
    static char text[1 << 16];
    for (ssize_t length; (length = read(backlog[0], text, sizeof text)) > 0;) {
        write_all(text, length);
        int waiting_bytes = 0;
        if (dropped && ioctl(backlog[0], FIONREAD, &waiting_bytes) == 0 && !waiting_bytes)
            regul_message("%ld lines were dropped, because standard error was blocked",
                          atomic_exchange(&dropped, 0));
    }
    return unused;
}

int log_writer_start(void)
{
    if (pipe2(backlog, O_CLOEXEC) < 0 || fcntl(backlog[1], F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    fcntl(backlog[1], F_SETPIPE_SZ, BACKLOG_BYTES); /* beyond the user's allowance, it stays at 64 KiB */
    int error = pthread_create(&thread, NULL, write_lines, NULL);
    if (!error)
        regul_message_writer = add_line;
    return -error;
}

/* Replacing the write end closes it, and leaves no free descriptor for a late line to go to. */
void log_writer_stop(void)
{
    if (!regul_message_writer)
        return;
    dup2(backlog[0], backlog[1]);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    pthread_timedjoin_np(thread, NULL, &until);
}
