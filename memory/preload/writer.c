#include "memory/preload/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/util.h"

_Thread_local bool writer_busy;

static struct journal *_Atomic journal;
static atomic_bool tried;
static pid_t pid;

/* The path is /proc/PID/fd/N of regul. Once regul has exited it could name any file, so check it first. */
static struct journal *map_journal(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size != sizeof(struct journal))
        return NULL;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct journal *found = mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (found == MAP_FAILED)
        return NULL;
    if (found->magic != JOURNAL_MAGIC) {
        munmap(found, sizeof *found);
        return NULL;
    }
    madvise(found, sizeof *found, MADV_DONTDUMP);
    found->processes++;
    return found;
}

/* Maps on first use: other constructors allocate before ours runs, and the loader before environ is set. */
struct journal *writer_journal(void)
{
    if (!tried && environ && !atomic_exchange(&tried, true)) {
        int code = errno;
        pid = getpid();
        journal = map_journal(secure_getenv(JOURNAL_VARIABLE));
        errno = code;
    }
    return journal;
}

static void update_pid(void)
{
    pid = getpid();
}

__attribute__((constructor)) static void start_writer(void)
{
    writer_journal();
    pthread_atfork(NULL, NULL, update_pid);
}

void writer_add(struct journal_event *event)
{
    struct journal *shared = writer_journal();
    if (!shared)
        return;
    event->pid = pid;
    if (!event->time_ns)
        event->time_ns = regul_now_ns();
    uint64_t position = shared->head;
    do {
        if ((int64_t)(position - shared->tail) >= JOURNAL_ENTRIES) {
            shared->lost++;
            return;
        }
    } while (!atomic_compare_exchange_weak(&shared->head, &position, position + 1));
    struct journal_entry *entry = &shared->entries[position % JOURNAL_ENTRIES];
    entry->event = *event;
    /* Orders the event's contents before the sequence number that publishes it to the reader. */
    atomic_store_explicit(&entry->sequence, position + 1, memory_order_release);
}
