#include "libregul/ipc/cpu_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "libregul/base/hash.h"
#include "libregul/base/paths.h"

bool regul_cpu_lock_open(struct regul_descriptor *file)
{
    char path[PATH_MAX];
    return regul_descriptor_held(file) ||
           (regul_descriptor_may_keep() && regul_make_runtime_folder() &&
            regul_path(path, sizeof path, REGUL_USER_RUNTIME, "cpus.lock") == 0 &&
            regul_descriptor_keep(file,
                                  open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC, 0600)));
}

bool regul_cpu_lock_try(const struct regul_descriptor *file, const cpu_set_t *cpus)
{
    struct flock lock = {.l_type = F_WRLCK,
                         .l_start =
                             (off_t)(regul_hash_bytes(REGUL_HASH_START, cpus, sizeof *cpus) % INT32_MAX),
                         .l_len = 1};
    return !regul_descriptor_held(file) || fcntl(file->fd, F_SETLK, &lock) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

void regul_cpu_lock_release(const struct regul_descriptor *file)
{
    if (regul_descriptor_held(file))
        fcntl(file->fd, F_SETLK, &(struct flock){.l_type = F_UNLCK});
}
