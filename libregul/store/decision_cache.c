#include "libregul/store/decision_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/guard.h"
#include "libregul/base/hash.h"
#include "libregul/base/paths.h"

#define FILE_NAME "decisions-1" /* a new layout needs a new name */
#define SLOTS 16384

struct record {
    uint64_t check; /* a hash of the key and the summaries */
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
};

static struct regul_descriptor file;

uint64_t regul_decision_cache_key(uint64_t object_identity, uint64_t offset, int team, int cpus, int folding)
{
    static uint64_t machine;
    struct utsname names;
    if (!machine && uname(&names) == 0)
        machine = regul_hash_string(names.nodename);
    const uint64_t words[] = {machine, object_identity, offset, team, cpus, folding};
    return regul_hash_bytes(REGUL_HASH_START, words, sizeof words);
}

static off_t offset_of(uint64_t key)
{
    return (off_t)((key ^ key >> 32) % SLOTS * sizeof(struct record));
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

bool regul_decision_cache_load(uint64_t key, struct regul_trial_summary *summaries)
{
    struct record record;
    if (!open_file(false) || pread(file.fd, &record, sizeof record, offset_of(key)) != sizeof record ||
        record.check != regul_hash_bytes(key, record.summaries, sizeof record.summaries))
        return false;
    memcpy(summaries, record.summaries, sizeof record.summaries);
    return true;
}

void regul_decision_cache_store(uint64_t key, const struct regul_trial_summary *summaries)
{
    struct rlimit limit; /* a write beyond it would kill the program with SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
        GUARD(cache_file_size, limit.rlim_cur < SLOTS * sizeof(struct record)) || !open_file(true))
        return;
    struct record record;
    memcpy(record.summaries, summaries, sizeof record.summaries);
    record.check = regul_hash_bytes(key, record.summaries, sizeof record.summaries);
    (void)!pwrite(file.fd, &record, sizeof record, offset_of(key));
}

void regul_decision_cache_close(void)
{
    regul_descriptor_close(&file);
}
