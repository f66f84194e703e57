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

/* The path names a descriptor of regul's. A process that outlives regul may find anything there. */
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

/* Other libraries' constructors allocate before this one's runs, and the loader before there is an
 * environment. */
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

static void note_pid(void)
{
    pid = getpid();
}

__attribute__((constructor)) static void start_writer(void)
{
    writer_journal();
    pthread_atfork(NULL, NULL, note_pid);
}

void writer_add(struct journal_note *note)
{
    struct journal *shared = writer_journal();
    if (!shared)
        return;
    note->pid = pid;
    if (!note->time_ns)
        note->time_ns = regul_now_ns();
    uint64_t place = shared->head;
    do {
        if ((int64_t)(place - shared->tail) >= JOURNAL_ENTRIES) {
            shared->lost++;
            return;
        }
    } while (!atomic_compare_exchange_weak(&shared->head, &place, place + 1));
    struct journal_entry *entry = &shared->entries[place % JOURNAL_ENTRIES];
    entry->note = *note;
    /* Orders the note before the reader's sight of its number. */
    atomic_store_explicit(&entry->sequence, place + 1, memory_order_release);
}
