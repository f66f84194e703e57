/* glibc has exported stat and its relatives only since 2.33. These private ones call the function that stood
 * behind them before, which every later glibc still has. */
#include <fcntl.h>
#include <sys/stat.h>

#if __GLIBC_PREREQ(2, 33) && (defined(__x86_64__) || defined(__aarch64__))

#ifdef __x86_64__
__asm__(".symver regul_old_fstatat, __fxstatat@GLIBC_2.4");
#define LAYOUT_VERSION 1
#else
__asm__(".symver regul_old_fstatat, __fxstatat@GLIBC_2.17");
#define LAYOUT_VERSION 0
#endif

int regul_old_fstatat(int layout_version, int folder_fd, const char *path, struct stat *status, int flags);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
__attribute__((visibility("hidden"))) int fstatat(int folder_fd, const char *path, struct stat *status,
                                                  int flags)
{
    return regul_old_fstatat(LAYOUT_VERSION, folder_fd, path, status, flags);
}

__attribute__((visibility("hidden"))) int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

__attribute__((visibility("hidden"))) int lstat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

__attribute__((visibility("hidden"))) int fstat(int fd, struct stat *status)
{
    return fstatat(fd == AT_FDCWD ? -1 : fd, "", status, AT_EMPTY_PATH);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
