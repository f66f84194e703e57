#include "daemon/sched/state.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/sched/cpumap.h"

int state_epoll_fd, state_wake_fds[2];
int64_t scheduler_now_ns;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* 'reguld --check' never calls state_open */

/* The lock inherits priority because the scheduler thread may run in real time. */
int state_open(void)
{
    int error = cpumap_read_host();
    if (error)
        return error;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&lock, &attributes);
    scheduler_now_ns = regul_now_ns();
    state_epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    state_wake_fds[MAIN_THREAD] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    state_wake_fds[SCHEDULER_THREAD] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return state_epoll_fd < 0 || state_wake_fds[0] < 0 || state_wake_fds[1] < 0 ? -errno : 0;
}

bool state_watch(int fd, enum source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    return epoll_ctl(state_epoll_fd, source ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) == 0;
}

/* Closing alone is not enough: a supervisor that is being spawned holds a copy until its exec. */
void state_close_watched(int fd)
{
    state_watch(fd, NULL);
    close(fd);
}

void state_lock(void)
{
    pthread_mutex_lock(&lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void state_wake(enum thread thread)
{
    eventfd_write(state_wake_fds[thread], 1);
}
