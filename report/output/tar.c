#include "report/output/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "libregul/base/message.h"
#include "libregul/base/private_library.h"
#include "report/run/heap.h"

#define LIBRARY "libarchive.so.13"

#define FUNCTIONS(X)                                                                                         \
    X(archive_write_new)                                                                                     \
    X(archive_write_set_format_ustar)                                                                        \
    X(archive_write_open_FILE)                                                                               \
    X(archive_write_header)                                                                                  \
    X(archive_write_data)                                                                                    \
    X(archive_write_close)                                                                                   \
    X(archive_write_free)                                                                                    \
    X(archive_error_string)                                                                                  \
    X(archive_entry_new)                                                                                     \
    X(archive_entry_set_pathname)                                                                            \
    X(archive_entry_set_mode)                                                                                \
    X(archive_entry_set_size)                                                                                \
    X(archive_entry_free)

static struct {
    FUNCTIONS(REGUL_FUNCTION_FIELD)
} functions;

struct tar {
    struct archive *archive;
    bool failed;
};

static bool load_library(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool found = library;
    FUNCTIONS(REGUL_FUNCTION_FIND)
    return found;
}

struct tar *tar_open(FILE *out, const char *subject)
{
    if (!load_library()) {
        regul_message("%s needs libarchive: %s. Install libarchive13 (Debian) or libarchive (RHEL).", subject,
                      dlerror());
        return NULL;
    }
    struct tar *tar = heap_alloc(1, sizeof *tar);
    tar->archive = check_alloc(functions.archive_write_new());
    tar->failed = functions.archive_write_set_format_ustar(tar->archive) != ARCHIVE_OK ||
                  functions.archive_write_open_FILE(tar->archive, out) != ARCHIVE_OK;
    return tar;
}

void tar_add(struct tar *tar, const char *name, const void *bytes, size_t size)
{
    struct archive_entry *entry = check_alloc(functions.archive_entry_new());
    functions.archive_entry_set_pathname(entry, name);
    functions.archive_entry_set_mode(entry, AE_IFREG | 0644);
    functions.archive_entry_set_size(entry, (int64_t)size);
    tar->failed = tar->failed || functions.archive_write_header(tar->archive, entry) != ARCHIVE_OK;
    for (size_t done = 0; done < size && !tar->failed;) { /* one call takes at most 2 GiB */
        ssize_t written = functions.archive_write_data(tar->archive, (const char *)bytes + done, size - done);
        tar->failed = written <= 0;
        done += written;
    }
    functions.archive_entry_free(entry);
}

bool tar_close(struct tar *tar)
{
    bool done = !tar->failed && functions.archive_write_close(tar->archive) == ARCHIVE_OK;
    if (!done) {
        const char *reason = functions.archive_error_string(tar->archive);
        regul_message("cannot make a tar file: %s.", reason ? reason : "libarchive gives no reason");
    }
    functions.archive_write_free(tar->archive);
    free(tar);
    return done;
}
