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
#include "daemon/queue/job_files.h"
#include "daemon/queue/rollback.h"
#include "daemon/queue/store.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/ipc/requests.h"
#include "libregul/ipc/sockets.h"

static char runtime[PATH_MAX], state[PATH_MAX];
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

bool listeners_enter_folders(bool system)
{
    umask(077);
    if (!make_own_folder(runtime, system ? REGUL_SYSTEM_RUNTIME : REGUL_USER_RUNTIME, system ? 0755 : 0700,
                         system) ||
        !make_own_folder(state, system ? REGUL_SYSTEM_STATE : REGUL_USER_STATE, 0700, system) ||
        !lock_folder(state) || (strcmp(state, runtime) != 0 && !lock_folder(runtime)))
        return false;
    if (chdir(state) < 0)
        return fail("enter", state, errno);
    int error = job_files_make_folders();
    return !error || fail("create a folder in", state, -error);
}

bool listeners_lost_state_folder(void)
{
    struct stat named, current;
    if (stat(state, &named) < 0)
        return errno == ENOENT;
    return stat(".", &current) == 0 && (named.st_dev != current.st_dev || named.st_ino != current.st_ino);
}

static bool open_queue(bool system)
{
    const char *error = db_open(system);
    if (!error)
        error = rollback_mend(store_whole_queue(system));
    if (error)
        regul_message("cannot open %s/%s: %s. It was left as it is. %s", state, REGUL_QUEUE_FILE, error,
                      db_advice());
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
    mode_t mode = system ? 0666 : 0600;
    listeners->queue_fds[1] = -1;
    return open_queue(system) &&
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
