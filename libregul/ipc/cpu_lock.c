#include "libregul/ipc/cpu_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/hash.h"
#include "libregul/base/paths.h"

#define CPU_SETS 4093 /* two sets that share a place only try in vain to take turns */

static bool open_file(struct regul_descriptor *file)
{
    char path[PATH_MAX];
    struct rlimit size; /* a write beyond this limit would raise SIGXFSZ */
    return getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur >= CPU_SETS * sizeof(int64_t) &&
           regul_descriptor_may_keep() && regul_make_runtime_folder() &&
           regul_path(path, sizeof path, REGUL_USER_RUNTIME, "cpus.lock") == 0 &&
           regul_descriptor_keep(file,
                                 open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC, 0600));
}

static bool set_byte(const struct regul_cpu_lock *lock, off_t offset, short type)
{
    return fcntl(lock->file.fd, F_SETLK, &(struct flock){.l_type = type, .l_start = offset, .l_len = 1}) == 0;
}

bool regul_cpu_lock_join(struct regul_cpu_lock *lock, const cpu_set_t *cpus)
{
    if (!regul_descriptor_held(&lock->file)) {
        lock->offset =
            (off_t)(regul_hash_bytes(REGUL_HASH_START, cpus, sizeof *cpus) % CPU_SETS * sizeof(int64_t));
        if (!open_file(&lock->file) || !set_byte(lock, lock->offset + 1, F_RDLCK)) {
            regul_descriptor_close(&lock->file);
            return false;
        }
    }
    struct flock others = {.l_type = F_WRLCK, .l_start = lock->offset + 1, .l_len = 1};
    return fcntl(lock->file.fd, F_GETLK, &others) == 0 && others.l_type != F_UNLCK;
}

bool regul_cpu_lock_try(const struct regul_cpu_lock *lock)
{
    return !regul_descriptor_held(&lock->file) || set_byte(lock, lock->offset, F_WRLCK) ||
           (errno != EAGAIN && errno != EACCES);
}

void regul_cpu_lock_set_progress(const struct regul_cpu_lock *lock, int64_t progress)
{
    if (regul_descriptor_held(&lock->file))
        (void)!pwrite(lock->file.fd, &progress, sizeof progress, lock->offset); /* or the others give up */
}

int64_t regul_cpu_lock_progress(const struct regul_cpu_lock *lock)
{
    int64_t progress;
    return pread(lock->file.fd, &progress, sizeof progress, lock->offset) == sizeof progress ? progress : 0;
}

void regul_cpu_lock_release(const struct regul_cpu_lock *lock)
{
    if (regul_descriptor_held(&lock->file))
        set_byte(lock, lock->offset, F_UNLCK);
}

void regul_cpu_lock_leave(struct regul_cpu_lock *lock)
{
    regul_descriptor_close(&lock->file);
}
