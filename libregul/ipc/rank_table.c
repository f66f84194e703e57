#include "libregul/ipc/rank_table.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/hash.h"
#include "libregul/base/paths.h"
#include "libregul/base/util.h"
#include "libregul/sys/shared_futex.h"

#define PREFIX "regul-ranks-"
#define OPEN_FLAGS (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
#define STALE_SECONDS 5 /* a new file has its first lock by then */

/* A batch job often inherits an XDG_RUNTIME_DIR that its node does not have. */
static void find_folder(char folder[static PATH_MAX])
{
    if (!regul_make_runtime_folder() || regul_path(folder, PATH_MAX, REGUL_USER_RUNTIME, NULL) < 0)
        snprintf(folder, PATH_MAX, "/dev/shm");
}

/* A length of 0 means the whole file. */
static bool is_locked(int fd, off_t start, off_t length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

static bool is_private(int fd, struct stat *status)
{
    return fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

/* These are left by launches that were killed while they started. */
static void remove_stale_files(const char *folder)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
            continue;
        struct stat status;
        int fd = openat(dirfd(directory), entry->d_name, OPEN_FLAGS);
        if (fd < 0)
            continue;
        if (is_private(fd, &status) && status.st_mtime + STALE_SECONDS < time(NULL) && !is_locked(fd, 0, 0))
            unlinkat(dirfd(directory), entry->d_name, 0);
        close(fd);
    }
    closedir(directory);
}

static int map_file(struct regul_rank_table *table, int rank, size_t size)
{
    struct stat status;
    struct rlimit limit; /* growth beyond it would raise SIGXFSZ */
    if (!regul_descriptor_may_keep())
        return -EMFILE;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < size)
        return -EFBIG;
    if (!regul_descriptor_keep(&table->file, open(table->path, OPEN_FLAGS | O_CREAT, 0600)))
        return -errno;
    int fd = table->file.fd;
    if (!is_private(fd, &status))
        return -EACCES;
    if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = rank, .l_len = 1}) < 0)
        return -errno;
    int failure = posix_fallocate(fd, 0, (off_t)size);
    void *memory = failure ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        failure = failure ? failure : errno;
        unlink(table->path);
        return -failure;
    }
    table->memory = memory;
    return 0;
}

static bool settle(struct regul_rank *rank, enum regul_rank_state state)
{
    enum regul_rank_state expected = REGUL_RANK_EXPECTED;
    return atomic_compare_exchange_strong(&rank->state, &expected, state);
}

static bool all_have_joined(const struct regul_rank_table *table)
{
    for (int i = 0; i < table->count; i++)
        if (table->memory->ranks[i].state == REGUL_RANK_EXPECTED)
            return false;
    return true;
}

int regul_rank_table_join(struct regul_rank_table *table, const struct regul_launcher *launch,
                          uint64_t cpus_key)
{
    if (launch->node_size > REGUL_MAX_NODE_RANKS)
        return -E2BIG;
    size_t size = sizeof *table->memory + launch->node_size * sizeof *table->own;
    uint64_t name = regul_hash_bytes(launch->node_key, REGUL_VERSION, sizeof REGUL_VERSION);
    char folder[PATH_MAX];
    find_folder(folder);
    if (launch->node_rank == 0)
        remove_stale_files(folder);
    if (snprintf(table->path, PATH_MAX, "%s/" PREFIX "%016" PRIx64, folder,
                 regul_hash_bytes(name, &size, sizeof size)) >= PATH_MAX)
        return -ENAMETOOLONG;
    int result = map_file(table, launch->node_rank, size);
    if (result == 0) {
        table->count = launch->node_size;
        table->own = &table->memory->ranks[launch->node_rank];
        table->own->world_rank = launch->rank;
        table->own->cpus_key = cpus_key;
        result = settle(table->own, REGUL_RANK_BUSY) ? 0 : -ETIMEDOUT;
    }
    if (result < 0)
        regul_descriptor_close(&table->file);
    else if (all_have_joined(table))
        unlink(table->path);
    return result;
}

void regul_rank_table_close(struct regul_rank_table *table)
{
    unlink(table->path);
    for (int i = 0; i < table->count; i++)
        settle(&table->memory->ranks[i], REGUL_RANK_ABSENT);
}

/* The epoch rises before elastic_calls is read. A rank that begins such a call does the two in the other
 * order. */
void regul_rank_table_announce(const struct regul_rank_table *table)
{
    table->memory->epoch++;
    for (struct regul_rank *rank = table->memory->ranks; rank < table->memory->ranks + table->count; rank++)
        if (rank->elastic_calls > 0) {
            rank->monitor_word++;
            regul_shared_futex_wake(&rank->monitor_word);
        }
}

void regul_rank_table_check(const struct regul_rank_table *table)
{
    if (!regul_descriptor_held(&table->file))
        return;
    for (int i = 0; i < table->count; i++) {
        struct regul_rank *rank = &table->memory->ranks[i];
        enum regul_rank_state state = rank->state;
        if (rank != table->own && (state == REGUL_RANK_BUSY || state == REGUL_RANK_LENDS) &&
            !is_locked(table->file.fd, i, 1)) {
            rank->state = REGUL_RANK_ENDED;
            regul_rank_table_announce(table);
        }
    }
}

unsigned regul_eventcount_prepare(struct regul_eventcount *event)
{
    unsigned signals = event->signals;
    event->has_sleepers = true;
    return signals;
}

bool regul_eventcount_wait(struct regul_eventcount *event, unsigned signals, int64_t timeout_ns)
{
    regul_shared_futex_wait(&event->signals, signals, timeout_ns);
    return event->signals != signals;
}

void regul_eventcount_signal(struct regul_eventcount *event)
{
    if (event->has_sleepers && atomic_exchange(&event->has_sleepers, false)) {
        event->signals++;
        regul_shared_futex_wake(&event->signals);
    }
}
