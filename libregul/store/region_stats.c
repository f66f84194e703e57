#include "libregul/store/region_stats.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"

#define MAGIC UINT64_C(0x0231676c75676572) /* "regulg1" and the layout's version */
#define SHARED_PREFIX "shared-"
#define MAX_BYTES (8 << 20)
#define FIRST_BYTES 8192
#define ALIGNMENT 64 /* threads that start regions write to separate cache lines */

struct object {
    uint32_t earlier;
    char path[];
};

static struct {
    char *base; /* the latest mapping of the file, or NULL if there is no file */
    size_t used, size;
    uint32_t *last_link;
    uint32_t last_object;
    bool full;
    char path[PATH_MAX]; /* the file is opened anew to grow, since the program may close any descriptor */
} stats;

/* Maps the whole file at a new size, and closes it. Earlier mappings stay, since entries point into them. A
 * store to a page with no disk block behind it would raise SIGBUS, and growth past the limit SIGXFSZ. */
static bool map_file(int fd, size_t size)
{
    if (fd < 0)
        return false;
    struct rlimit limit;
    char *base = MAP_FAILED;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && !GUARD(host_file_size, size > limit.rlim_cur) &&
        fchmod(fd, 0600) == 0 && !GUARD(host_full_disk, posix_fallocate(fd, 0, (off_t)size)))
        base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (base == MAP_FAILED)
        return false;
    stats.base = base;
    stats.size = size;
    return true;
}

struct regul_process_stats *regul_stats_open(void)
{
    static struct regul_process_stats unshared;
    const char *folder = getenv(REGUL_STATS_VARIABLE);
    stats.base = NULL;
    stats.full = !folder || !*folder ||
                 snprintf(stats.path, sizeof stats.path, "%s/%d-XXXXXX", folder, getpid()) >= PATH_MAX ||
                 !map_file(mkostemp(stats.path, O_CLOEXEC), FIRST_BYTES);
    struct regul_process_stats *process = stats.base ? (void *)stats.base : &unshared;
    *process = (struct regul_process_stats){.magic = MAGIC, .pid = getpid()};
    stats.used = sizeof *process;
    stats.last_link = &process->first;
    stats.last_object = 0;
    return process;
}

/* Returns an offset in the file, or 0 if the file cannot hold that much more. */
static uint32_t reserve(size_t size)
{
    size_t start = roundup(stats.used, ALIGNMENT);
    while (!stats.full && start + size > stats.size) {
        stats.full =
            stats.size == MAX_BYTES || !map_file(open(stats.path, O_RDWR | O_CLOEXEC), 2 * stats.size);
        struct regul_process_stats *process = (void *)stats.base;
        if (stats.full)
            snprintf(process->note, sizeof process->note,
                     "some regions are missing here: no room for temporary files");
    }
    if (stats.full)
        return 0;
    stats.used = start + size;
    return start;
}

void regul_stats_share(const char *folder)
{
    char path[PATH_MAX];
    const char *own_folder = getenv(REGUL_STATS_VARIABLE);
    if (stats.base && *folder && own_folder && strcmp(folder, own_folder) != 0 &&
        snprintf(path, sizeof path, "%s/" SHARED_PREFIX "%s", folder, basename(stats.path)) < PATH_MAX)
        (void)!link(stats.path, path); /* if not, the summary says how many ranks it covers */
}

bool regul_stats_is_file(void)
{
    return stats.base;
}

uint32_t regul_stats_add_object(const char *object)
{
    for (uint32_t at = stats.last_object; at;) {
        const struct object *known = (void *)(stats.base + at);
        if (strcmp(known->path, object) == 0)
            return at + offsetof(struct object, path);
        at = known->earlier;
    }
    size_t size = strlen(object) + 1;
    uint32_t at = reserve(sizeof(struct object) + size);
    if (!at)
        return 0;
    struct object *added = (void *)(stats.base + at);
    added->earlier = stats.last_object;
    memcpy(added->path, object, size);
    stats.last_object = at;
    return at + offsetof(struct object, path);
}

struct regul_region_stats *regul_stats_add(const char *object, uint64_t offset)
{
    uint32_t link = regul_stats_add_object(object);
    uint32_t at = link ? reserve(sizeof(struct regul_region_stats)) : 0;
    struct regul_region_stats *region =
        at ? (void *)(stats.base + at) : aligned_alloc(ALIGNMENT, roundup(sizeof *region, ALIGNMENT));
    if (region)
        *region = (struct regul_region_stats){.object = link, .offset = offset, .thread = gettid()};
    if (!at)
        return region;
    atomic_thread_fence(memory_order_release); /* a reader that sees the link sees the entry */
    *stats.last_link = at;
    stats.last_link = &region->next;
    return region;
}

static bool visit_stats(char *bytes, size_t size, regul_stats_visitor *visit, void *context)
{
    struct regul_process_stats *process = (void *)bytes;
    if (size < sizeof *process || process->magic != MAGIC)
        return false;
    process->note[sizeof process->note - 1] = '\0';
    visit(context, process, NULL, NULL);
    for (size_t at = process->first, before = 0; at > before && at % ALIGNMENT == 0;) {
        struct regul_region_stats *region = (void *)(bytes + MIN(at, size));
        if (at + sizeof *region > size || region->object >= at)
            break;
        region->not_carried[sizeof region->not_carried - 1] = '\0';
        for (int i = 0; i < REGUL_STATS_CALLERS; i++)
            if (region->callers[i].object >= size)
                region->callers[i].object = 0;
        if (region->way < REGUL_WAY_COUNT && region->reason < REGUL_WHY_COUNT)
            visit(context, process, region, bytes + region->object);
        before = at;
        at = region->next;
    }
    return true;
}

int regul_stats_read(const char *folder, bool shared, regul_stats_visitor *visit, void *context)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return -errno;
    char *bytes = malloc(MAX_BYTES + 1);
    int count = bytes ? 0 : -ENOMEM;
    for (struct dirent *entry; bytes && (entry = readdir(directory));) {
        char path[PATH_MAX];
        if ((!shared && strncmp(entry->d_name, SHARED_PREFIX, strlen(SHARED_PREFIX)) == 0) ||
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) >= PATH_MAX)
            continue;
        ssize_t size = regul_read_file(path, bytes, MAX_BYTES + 1);
        count += size > 0 && visit_stats(bytes, size, visit, context);
    }
    free(bytes);
    closedir(directory);
    return count;
}
