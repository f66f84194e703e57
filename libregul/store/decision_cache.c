#include "libregul/store/decision_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/guard.h"
#include "libregul/base/hash.h"
#include "libregul/base/paths.h"
#include "libregul/store/stored_summary.h"

#define FILE_NAME "decisions-1" /* a new size of record needs a new name */
#define SLOTS 16384
#define MOST_QUEUED 64

struct record {
    uint64_t check; /* a hash of the key and the summaries */
    union regul_stored_summary summaries[REGUL_WORKLOAD_CLASSES];
};

/* The two locks do not nest. Neither is held while a record is written. */
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct regul_descriptor file;
static atomic_bool believed_open;

static struct queued {
    uint64_t hash;
    struct record record;
} queue[MOST_QUEUED];
static atomic_int queued_count;

static uint64_t hash_of(const struct regul_decision_key *key)
{
    static _Atomic uint64_t machine;
    struct utsname names;
    if (!machine && uname(&names) == 0)
        machine = regul_hash_string(names.nodename);
    const uint64_t words[] = {machine, key->object_identity, key->offset, key->team, key->cpus, key->folding};
    unsigned char bytes[sizeof words];
    return regul_hash_bytes(REGUL_HASH_START, memcpy(bytes, words, sizeof bytes), sizeof bytes);
}

static off_t offset_of(uint64_t hash)
{
    return (off_t)((hash ^ hash >> 32) % SLOTS * sizeof(struct record));
}

/* Under sudo the home may be another user's, who could not remove what root made there. */
static bool lies_in_own_folder(const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    memcpy(folder, path, strlen(path) + 1);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        if (stat(folder, &status) == 0)
            return status.st_uid == geteuid();
    }
    return false;
}

static bool open_file(bool create)
{
    static bool tried[2];
    if (regul_descriptor_held(&file))
        return true;
    char path[PATH_MAX];
    if (tried[create] || !regul_descriptor_may_keep() ||
        regul_path(path, sizeof path, REGUL_USER_CACHE, FILE_NAME) < 0)
        return false;
    tried[create] = true;
    if (!lies_in_own_folder(path) || (create && regul_make_parents(path, 0700) < 0))
        return false;
    int fd =
        open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | (create ? O_CREAT : 0), 0600);
    tried[create] = !regul_descriptor_keep(&file, fd);
    return !tried[create];
}

bool regul_decision_cache_load(const struct regul_decision_key *key, struct regul_trial_summary *summaries)
{
    struct record record;
    uint64_t hash = hash_of(key);
    pthread_mutex_lock(&file_lock);
    bool read = open_file(false) && pread(file.fd, &record, sizeof record, offset_of(hash)) == sizeof record;
    pthread_mutex_unlock(&file_lock);
    if (!read || record.check != regul_hash_bytes(hash, record.summaries, sizeof record.summaries))
        return false;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++)
        summaries[i] = regul_summary_unpack(&record.summaries[i], key->team, key->cpus);
    return true;
}

/* A write beyond the limit would kill the program with SIGXFSZ. */
static bool fits_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           !GUARD(cache_file_size, limit.rlim_cur < SLOTS * sizeof(struct record));
}

void regul_decision_cache_queue(const struct regul_decision_key *key,
                                const struct regul_trial_summary *summaries)
{
    if (!believed_open && pthread_mutex_trylock(&file_lock) == 0) {
        believed_open = fits_size_limit() && open_file(true);
        pthread_mutex_unlock(&file_lock);
    }
    struct queued entry = {.hash = hash_of(key)};
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++)
        entry.record.summaries[i] = regul_summary_pack(&summaries[i]);
    entry.record.check = regul_hash_bytes(entry.hash, entry.record.summaries, sizeof entry.record.summaries);
    pthread_mutex_lock(&queue_lock);
    int place = 0;
    while (place < queued_count && queue[place].hash != entry.hash)
        place++;
    if (place < MOST_QUEUED) { /* otherwise the region's next trial queues it again */
        queue[place] = entry;
        queued_count += place == queued_count;
    }
    pthread_mutex_unlock(&queue_lock);
}

void regul_decision_cache_write(void)
{
    while (queued_count > 0 && believed_open) {
        pthread_mutex_lock(&queue_lock);
        struct queued entry = queue[--queued_count];
        pthread_mutex_unlock(&queue_lock);
        pthread_mutex_lock(&file_lock);
        believed_open = regul_descriptor_held(&file) && fits_size_limit();
        int fd = believed_open ? file.fd : -1;
        pthread_mutex_unlock(&file_lock);
        if (fd >= 0)
            (void)!pwrite(fd, &entry.record, sizeof entry.record, offset_of(entry.hash));
    }
}

void regul_decision_cache_close(void)
{
    pthread_mutex_lock(&file_lock);
    regul_descriptor_close(&file);
    believed_open = false;
    pthread_mutex_unlock(&file_lock);
}

void regul_decision_cache_after_fork(void)
{
    pthread_mutex_init(&file_lock, NULL);
    pthread_mutex_init(&queue_lock, NULL);
    queued_count = 0;
}
