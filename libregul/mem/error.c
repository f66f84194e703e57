#include "libregul/mem/error.h"

#include <errno.h>

#include "libregul/include/regul_mem.h"

static _Thread_local const char *last_error;

const char *regul_mem_error(void)
{
    return last_error ? last_error : "nothing has failed";
}

int regul_mem_fail(int code, const char *sentence)
{
    last_error = sentence;
    return -code;
}

int regul_mem_out_of_memory(void)
{
    return regul_mem_fail(ENOMEM, "there is not enough memory");
}

int regul_mem_refused(int code, const char *permission)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return regul_mem_fail(code, permission);
    case ESRCH:
        return regul_mem_fail(code, "a chosen thread does not exist");
    case EMFILE:
    case ENFILE:
        return regul_mem_fail(code, "too many files are open: raise 'ulimit -n'");
    case EBUSY:
        return regul_mem_fail(code, "another program has the PMU to itself");
    case ENOSYS:
        return regul_mem_fail(code, "this kernel or sandbox has no perf_event_open");
    case ENOMEM:
        return regul_mem_out_of_memory();
    default:
        return regul_mem_fail(code, "the kernel rejects the event or its period; a virtual machine may list "
                                    "events that it cannot sample");
    }
}
