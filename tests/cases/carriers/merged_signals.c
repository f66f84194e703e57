/* The kernel keeps only one SIGSYS pending for a thread. Here the shares' system calls are trapped while
 * regul's own SIGSYS keeps arriving, and each must still be made. The argument is the offset of signal_tag in
 * libregul.so. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

#define SYSTEM_CALLS 50

static atomic_bool done;
static pid_t own_pid;

static void *keep_signalling(void *tag)
{
    siginfo_t info = {.si_signo = SIGSYS, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = tag;
    while (!done) {
        syscall(SYS_rt_tgsigqueueinfo, own_pid, own_pid, SIGSYS, &info);
        for (double until = omp_get_wtime() + 2e-5; omp_get_wtime() < until;)
            continue;
    }
    return NULL;
}

static void call(bool full)
{
    (void)full;
#pragma omp parallel
    for (int i = 0; i < SYSTEM_CALLS && omp_get_thread_num() > 0; i++)
        CHECK(getpid() == own_pid);
}

int main(int argc, char **argv)
{
    Dl_info library;
    pthread_t sender;
    CHECK(argc == 2 && dladdr(dlsym(RTLD_DEFAULT, "GOMP_parallel"), &library));
    own_pid = getpid();
    call(false);
    CHECK(pthread_create(&sender, NULL, keep_signalling,
                         (char *)library.dli_fbase + strtol(argv[1], NULL, 16)) == 0);
    make_calls(call);
    done = true;
    pthread_join(sender, NULL);
    puts("ok");
}
