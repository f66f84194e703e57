/* A library without OpenMP that depends on kernel thread ids. thread_library_user.c is linked with it. */
#include <pthread.h>
#include <unistd.h>

static int slots[1 << 22];
static pthread_mutex_t mutex;

int *own_slot(void)
{
    return &slots[gettid()];
}

int lock_and_unlock(void)
{
    int error = pthread_mutex_lock(&mutex);
    return error ? error : pthread_mutex_unlock(&mutex);
}

static void *contend(void *unused)
{
    for (;; usleep(50)) {
        pthread_mutex_lock(&mutex);
        usleep(20);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

void start_contending(void)
{
    pthread_mutexattr_t attributes;
    pthread_t thread;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &attributes);
    pthread_create(&thread, NULL, contend, NULL);
}
