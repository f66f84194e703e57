#include "libregul/base/dl_error.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* errno and the loader's error are both in libc's TLS block, so this is the same on every thread. */
static _Atomic intptr_t distance_from_errno;

void regul_dl_error_find(void)
{
    void *place = dlvsym(RTLD_DEFAULT, "__libc_dlerror_result", "GLIBC_PRIVATE");
    if (place)
        distance_from_errno = (intptr_t)place - (intptr_t)&errno;
    else
        dlerror();
}

static void **place_of_error(void)
{
    return distance_from_errno ? (void **)((intptr_t)&errno + distance_from_errno) : NULL;
}

void *regul_dl_error_take(void)
{
    void **place = place_of_error(), *taken = place ? *place : NULL;
    if (place)
        *place = NULL;
    return taken;
}

void regul_dl_error_put_back(void **taken)
{
    int saved_errno = errno;
    while (dlerror()) /* the call after the one that returns an error frees it */
        continue;
    void **place = place_of_error();
    if (place)
        *place = *taken;
    errno = saved_errno;
}
