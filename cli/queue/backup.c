/* regul backup: writes a copy of the queue, which the daemon makes and passes as a descriptor. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "cli/queue/client.h"
#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/replace.h"

static const char help[] = "Usage: regul backup FILE\n"
                           "Copy the queue and the history of 'regul usage' to FILE, while the daemon runs.\n"
                           "The jobs' logs are not included. 'reguld --restore FILE' puts the copy back.";

/* Returns 0 or -errno. */
static int write_copy(int fd, const char *path)
{
    struct stat status;
    void *bytes =
        fstat(fd, &status) < 0 ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    int error = regul_replace_file(path, bytes, status.st_size);
    munmap(bytes, status.st_size);
    return error;
}

/* A backup holds the jobs' environments. A file that is replaced keeps its mode and its owner. */
static void make_private(const char *path)
{
    struct stat status;
    umask(077);
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    if (status.st_uid != geteuid())
        DIE("cannot write %s: it belongs to another user, who could then read every job's environment.",
            path);
    if (chmod(path, 0600) < 0)
        DIE("cannot protect %s: %s.", path, strerror(errno));
}

COMMAND(backup, "copy the queue to a file")
{
    options_next(argc, argv, "h", (struct option[]){{"help", 0, 0, 'h'}, {0}}, help);
    if (optind != argc - 1 || strcmp(argv[optind], "-") == 0)
        DIE("give one file to write, as in 'regul backup queue.bak'.");
    make_private(argv[optind]);
    struct reply reply;
    bool done = client_ask(REGUL_BACKUP, NULL, &reply);
    int error = done && !reply.absent ? write_copy(reply.fd, argv[optind]) : 0;
    if (done && reply.absent)
        regul_message("there is no queue to back up. 'regul submit' or 'reguld' creates one.");
    if (error)
        regul_message("cannot write %s: %s.", argv[optind], strerror(-error));
    int status = done && !reply.absent && !error ? 0 : EXIT_REGUL_FAILED;
    reply_free(&reply);
    return status;
}
