#include "daemon/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/queue/db.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/ipc/requests.h"
#include "libregul/ipc/sockets.h"

static char socket_paths[3][PATH_MAX + 16];
static int socket_count;

static bool fail(const char *what, const char *path, int error)
{
    regul_message("cannot %s %s: %s.", what, path, strerror(error));
    return false;
}

/* A symbolic link must belong to this user too, because its owner could point it elsewhere later. */
static bool make_own_folder(char path[static PATH_MAX], enum regul_folder folder, mode_t mode, bool system)
{
    int error = regul_path(path, PATH_MAX, folder, NULL);
    if (error) {
        regul_message("cannot find a folder for the queue. Set HOME or XDG_STATE_HOME to a usable path.");
        return false;
    }
    mode_t mask = umask(022);
    error = regul_make_parents(path, system ? 0755 : 0700);
    umask(mask);
    struct stat link, status;
    if (error || (mkdir(path, mode) < 0 && errno != EEXIST) || lstat(path, &link) < 0 ||
        stat(path, &status) < 0)
        return fail("create", path, error ? -error : errno);
    if (link.st_uid != geteuid() || status.st_uid != geteuid() || !S_ISDIR(status.st_mode)) {
        regul_message("cannot use %s: it is not a folder of this user's. Have it removed.", path);
        return false;
    }
    return chmod(path, mode) == 0 || fail("protect", path, errno);
}

/* Takes the lock until exit. It retries for a second, because a daemon that was just killed may hold it. */
static bool lock_folder(const char *folder)
{
    char path[PATH_MAX + 16], holder[24];
    snprintf(path, sizeof path, "%s/reguld.pid", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return fail("create", path, errno);
    for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK)
            return fail("lock", path, errno);
        if (tries == 100) {
            regul_read_file(path, holder, sizeof holder);
            regul_message("a daemon already uses %s, as process %.*s. Stop that one first.", folder,
                          (int)strcspn(holder, "\n"), holder);
            return false;
        }
        usleep(10000);
    }
    if (ftruncate(fd, 0) == 0)
        dprintf(fd, "%d\n", (int)getpid());
    return true;
}

static bool enter_state_folder(const char *path)
{
    if (chdir(path) < 0)
        return fail("enter", path, errno);
    static const char *const folders[] = {"logs", "records", "keepers"};
    for (size_t i = 0; i < REGUL_COUNT(folders); i++)
        if (mkdir(folders[i], 0700) < 0 && errno != EEXIST)
            return fail("create a folder in", path, errno);
    const char *error = db_open();
    if (error)
        regul_message("cannot open %s/%s: %s. It was left as it is.", path, REGUL_QUEUE_FILE, error);
    return !error;
}

static bool listen_in(const char *folder, const char *name, int type, mode_t mode, int *fd)
{
    char *path = socket_paths[socket_count++];
    snprintf(path, sizeof *socket_paths, "%s/%s", folder, name);
    *fd = regul_listen(path, type, mode);
    return *fd >= 0 || fail("listen on", path, -*fd);
}

bool listeners_open(struct listeners *listeners, bool system)
{
    char runtime[PATH_MAX], state[PATH_MAX];
    mode_t mode = system ? 0666 : 0600;
    listeners->queue_fds[1] = -1;
    umask(077);
    return make_own_folder(runtime, system ? REGUL_SYSTEM_RUNTIME : REGUL_USER_RUNTIME, system ? 0755 : 0700,
                           system) &&
           make_own_folder(state, system ? REGUL_SYSTEM_STATE : REGUL_USER_STATE, 0700, system) &&
           lock_folder(state) && (strcmp(state, runtime) == 0 || lock_folder(runtime)) &&
           enter_state_folder(state) &&
           listen_in(runtime, REGUL_PROGRAM_SOCKET, SOCK_SEQPACKET, mode, &listeners->program_fd) &&
           (system || listen_in(".", REGUL_QUEUE_SOCKET, SOCK_STREAM, mode, &listeners->queue_fds[1])) &&
           listen_in(runtime, REGUL_QUEUE_SOCKET, SOCK_STREAM, mode, &listeners->queue_fds[0]);
}

void listeners_close(void)
{
    for (int i = 0; i < socket_count; i++)
        unlink(socket_paths[i]);
    db_close();
}
