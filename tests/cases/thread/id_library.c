/* A library without OpenMP that asks the kernel for the caller's id. */
#include <unistd.h>

pid_t library_thread_id(void)
{
    return gettid();
}
