#include "ompt_tool/process/debugger.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/sys/proc.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/loader/elf_object.h"

/* Tools like Valgrind run a translated copy of regul's code. The kernel's file ends with the address of the
 * call that reads it. */
static bool is_translated(void)
{
    char call[256] = "";
    long fd = RAW_SYSCALL(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/syscall", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    RAW_SYSCALL(SYS_read, fd, (long)call, sizeof call - 1);
    RAW_SYSCALL(SYS_close, fd);
    const char *address = strrchr(call, ' ');
    return address && !elf_is_regul((void *)strtoul(address, NULL, 16));
}

bool debugger_is_present(void)
{
    return regul_proc_status(0, "TracerPid") > 0 || is_translated();
}
