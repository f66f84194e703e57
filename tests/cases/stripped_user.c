/* stripped_user main|thread|coroutine: calls stripped_library.c on that kind of stack. */
#include <pthread.h>
#include <string.h>
#include <ucontext.h>

int solve(int count);

static int result;

static void work(void)
{
    result = solve(100);
}

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void work_in_coroutine(void)
{
    static char stack[1 << 20];
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work, 0);
    swapcontext(&caller, &coroutine);
}

int main(int argc, char **argv)
{
    const char *stack = argc > 1 ? argv[1] : "main";
    pthread_t thread;
    if (strcmp(stack, "main") == 0)
        work();
    else if (strcmp(stack, "coroutine") == 0)
        work_in_coroutine();
    else if (pthread_create(&thread, NULL, work_in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    return result != 100;
}
