/* A library to preload. It looks up libc's pthread_sigmask before any runtime is loaded, and passes every
 * call on to that. */
#include <dlfcn.h>
#include <signal.h>

static __typeof__(pthread_sigmask) *next;

__attribute__((constructor)) static void look_up(void)
{
    next = dlsym(RTLD_NEXT, "pthread_sigmask");
}

int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    return next(how, newmask, oldmask);
}
