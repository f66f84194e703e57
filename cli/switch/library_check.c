#include "cli/switch/library_check.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "libregul/base/paths.h"

#define TIMEOUT_SECONDS 20

static _Noreturn void try_library(const char *path, int output)
{
    alarm(TIMEOUT_SECONDS);
    prctl(PR_SET_DUMPABLE, 0);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !dlsym(library, "GOMP_parallel") || !dlsym(library, "ompt_start_tool"))
        dprintf(STDERR_FILENO, "%s", library ? "it is not regul's library" : dlerror());
    else if (clearenv() == 0 && setenv("LD_PRELOAD", path, 1) == 0)
        execl("/bin/sh", "sh", "-c", ":", NULL);
    _exit(EXIT_FAILURE);
}

void library_check_works(const char *path)
{
    if (!library_path_is_plain(path))
        DIE("cannot preload %s: its path has a space, ':' or '$'. Install regul elsewhere.", path);
    signal(SIGCHLD, SIG_DFL);
    int output = memfd_create("trial", MFD_CLOEXEC), status = 0;
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        try_library(path, output);
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        DIE("cannot try %s: %s.", path, strerror(errno));
    char text[512] = "";
    bool silent = pread(output, text, sizeof text - 1, 0) == 0;
    close(output);
    if (silent && status == 0)
        return;
    text[strcspn(text, "\n")] = '\0';
    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a shell cannot start with it";
    DIE("%s failed its check (%s), so nothing was changed. Build and install it again.", path,
        silent ? cause : text);
}

static const char *permission_problem(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return strerror(errno);
    bool folder = S_ISDIR(status.st_mode), sticky = folder && (status.st_mode & S_ISVTX);
    bool writable = (status.st_mode & S_IWOTH) || ((status.st_mode & S_IWGRP) && status.st_gid != 0);
    if (!(status.st_mode & (folder ? S_IXOTH : S_IROTH)))
        return "other users cannot read it";
    if ((status.st_uid != 0 && status.st_uid != geteuid()) || (writable && !sticky))
        return "another user can change it, and so run code in every login";
    return NULL;
}

static void check_path_and_parents(char *path, const char *root)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    for (; strncmp(path, root, length) == 0 && path[length] == '/'; *strrchr(path, '/') = '\0') {
        const char *problem = permission_problem(path);
        if (problem)
            DIE("%s cannot serve every login: %s. Run 'make install' as root and enable that copy, "
                "or add --user.",
                path, problem);
    }
}

void library_check_permissions(const char *path)
{
    char root[PATH_MAX], named[PATH_MAX], actual[PATH_MAX];
    if (!realpath(regul_root()[0] ? regul_root() : "/", root))
        return; /* REGUL_ROOT does not exist yet, so there is nothing below it to check */
    snprintf(named, sizeof named, "%s", path);
    check_path_and_parents(named, root);
    if (realpath(path, actual))
        check_path_and_parents(actual, root);
}
