#include "daemon/sched/state.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "libregul/sys/machine.h"

struct board board; /* its lock works as it is, before board_open improves it */

int board_open(void)
{
    struct regul_machine machine;
    int error = regul_machine_read(&machine);
    if (error)
        return error;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&board.lock, &attributes);
    cpumap_read(&board.map, &machine.allowed);
    board.usable_cores = machine.usable;
    board.now_ns = regul_now_ns();
    board.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    board.scheduler_wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    board.queue_wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return board.epoll_fd < 0 || board.scheduler_wake_fd < 0 || board.queue_wake_fd < 0 ? -errno : 0;
}

int board_cores(void)
{
    return board.config.cores ? (int)board.config.cores : board.usable_cores;
}

struct user *board_user(uid_t uid)
{
    for (int i = 0; i < board.user_count; i++)
        if (board.users[i]->uid == uid)
            return board.users[i];
    struct user *user = board.user_count < MAX_USERS ? malloc(sizeof *user) : NULL;
    if (user) {
        *user = (struct user){.uid = uid, .served_at_ns = regul_now_ns()};
        board.users[board.user_count++] = user;
    }
    return user;
}

bool board_watch(int fd, enum source *source, unsigned events)
{
    struct epoll_event event = {.events = events, .data.ptr = source};
    return epoll_ctl(board.epoll_fd, events ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) == 0;
}

/* A keeper that is being spawned holds a copy for a moment, so closing alone would not end the polling. */
void board_close(int fd)
{
    board_watch(fd, NULL, 0);
    close(fd);
}

void board_lock(void)
{
    pthread_mutex_lock(&board.lock);
}

void board_unlock(void)
{
    pthread_mutex_unlock(&board.lock);
}

void board_wake(int wake_fd)
{
    eventfd_write(wake_fd, 1);
}
