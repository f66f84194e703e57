#include "report/trace/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/heap.h"
#include "report/run/text.h"

#define SUFFIX ".otf2"

static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};

/* The file being read. The OTF2 library can crash on a damaged one, so on_fault reports that as damage. */
static struct {
    char path[PATH_MAX];
    char crash_message[PATH_MAX + 128];
    uint64_t most_records;
    OTF2_ErrorCode error;
    bool newer;
    struct sigaction handlers[REGUL_COUNT(faults)];
} reading;

static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)arguments;
    reading.newer |= format && (strstr(format, "version conflicts") || strstr(format, "format mismatch"));
    if (reading.error == OTF2_SUCCESS && code > OTF2_SUCCESS)
        reading.error = code;
    return code;
}

static void on_fault(int number)
{
    (void)number;
    (void)!write(STDERR_FILENO, reading.crash_message, strlen(reading.crash_message));
    _exit(REPORT_EXIT_FAILED);
}

static bool fail(const char *cause)
{
    regul_message("cannot read '%s': %s.", reading.path, cause);
    return false;
}

/* The library reads past the end of a truncated file, so this first checks the end mark. Returns NULL, or
 * what is wrong. */
static const char *check_file(bool has_end_mark)
{
    static const char end_mark[] = {2, 1};
    char end[sizeof end_mark] = "";
    struct stat status;
    int file = open(reading.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? "it is missing" : strerror(errno);
    bool readable = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                    pread(file, end, sizeof end, status.st_size - (off_t)sizeof end) == sizeof end;
    close(file);
    if (!readable || (has_end_mark && memcmp(end, end_mark, sizeof end) != 0))
        return "it is damaged or cut short";
    reading.most_records = status.st_size;
    return NULL;
}

static bool begin_reading(const struct archive *archive, const char *ending, bool has_end_mark)
{
    snprintf(reading.path, sizeof reading.path, "%s%s", archive->stem, ending);
    reading.error = OTF2_SUCCESS;
    reading.newer = false;
    reading.most_records = UINT64_MAX;
    const char *problem = archive->plain ? check_file(has_end_mark) : NULL;
    if (problem)
        return fail(problem);
    snprintf(reading.crash_message, sizeof reading.crash_message, "regul: cannot read '%s': it is damaged.\n",
             regul_printable(reading.path));
    for (size_t i = 0; i < REGUL_COUNT(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault}, &reading.handlers[i]);
    return true;
}

static bool end_reading(bool done)
{
    for (size_t i = 0; i < REGUL_COUNT(faults); i++)
        sigaction(faults[i], &reading.handlers[i], NULL);
    if (done)
        return true;
    if (reading.newer)
        return fail("it is newer than this regul's OTF2 library, " OTF2_VERSION);
    if (reading.error == OTF2_ERROR_FILE_SUBSTRATE_NOT_SUPPORTED ||
        reading.error == OTF2_ERROR_FILE_COMPRESSION_NOT_SUPPORTED)
        return fail("this regul's OTF2 library does not know the way in which it is stored");
    return fail("it is damaged");
}

static bool has_local_definitions(const char *stem)
{
    glob_t found;
    char *pattern = heap_alloc(2 * strlen(stem) + sizeof "/*.def", 1), *at = pattern;
    for (; *stem; *at++ = *stem++)
        if (strchr("*?[\\", *stem))
            *at++ = '\\';
    memcpy(at, "/*.def", sizeof "/*.def");
    bool any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    free(pattern);
    return any;
}

static bool open_reader(struct archive *archive)
{
    if (!begin_reading(archive, SUFFIX, false))
        return false;
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
    archive->reader = OTF2_Reader_Open(reading.path);
    bool opened = archive->reader &&
                  OTF2_Reader_SetSerialCollectiveCallbacks(archive->reader) == OTF2_SUCCESS &&
                  OTF2_Reader_GetFileSubstrate(archive->reader, &substrate) == OTF2_SUCCESS;
    archive->plain = substrate == OTF2_SUBSTRATE_POSIX;
    return end_reading(opened);
}

bool archive_open(struct archive *archive, const char *anchor)
{
    int stem_length = (int)(strlen(anchor) - strlen(SUFFIX));
    *archive = (struct archive){.stem = heap_format("%.*s", stem_length, anchor), .plain = true};
    OTF2_Error_RegisterCallback(on_error, NULL);
    if (!open_reader(archive))
        return false;
    archive->local_defs = !archive->plain || has_local_definitions(archive->stem);
    return true;
}

void archive_close(struct archive *archive)
{
    if (archive->reader)
        OTF2_Reader_Close(archive->reader);
    free(archive->stem);
    *archive = (struct archive){0};
}

bool archive_read_definitions(struct archive *archive, const OTF2_GlobalDefReaderCallbacks *callbacks,
                              void *context)
{
    if (!begin_reading(archive, ".def", true))
        return false;
    uint64_t count = 0;
    OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(archive->reader);
    bool done = reader && OTF2_GlobalDefReader_SetCallbacks(reader, callbacks, context) == OTF2_SUCCESS &&
                OTF2_GlobalDefReader_ReadDefinitions(reader, reading.most_records, &count) == OTF2_SUCCESS &&
                count < reading.most_records;
    if (reader)
        OTF2_Reader_CloseGlobalDefReader(archive->reader, reader);
    return end_reading(done);
}

/* The library searches its list of locations at every event, and keeps their tables until it is closed. So
 * each location gets a reader of its own. */
static bool select_location(struct archive *archive, OTF2_LocationRef location)
{
    OTF2_Reader_Close(archive->reader);
    archive->reader = NULL;
    if (!open_reader(archive) || !begin_reading(archive, SUFFIX, false))
        return false;
    bool done = OTF2_Reader_SelectLocation(archive->reader, location) == OTF2_SUCCESS;
    archive->local_defs &= OTF2_Reader_OpenDefFiles(archive->reader) == OTF2_SUCCESS;
    return end_reading(done && OTF2_Reader_OpenEvtFiles(archive->reader) == OTF2_SUCCESS);
}

/* The library keeps the mapping tables and clock offsets that it finds there, and applies them to events. */
static bool read_local_definitions(struct archive *archive, OTF2_LocationRef location)
{
    if (!begin_reading(archive, text_format("/%" PRIu64 ".def", location).text, true))
        return false;
    uint64_t count = 0;
    OTF2_DefReader *reader = OTF2_Reader_GetDefReader(archive->reader, location);
    if (!reader)
        return end_reading(!archive->plain);
    bool done = OTF2_DefReader_ReadDefinitions(reader, reading.most_records, &count) == OTF2_SUCCESS &&
                count < reading.most_records;
    OTF2_Reader_CloseDefReader(archive->reader, reader);
    return end_reading(done);
}

static bool has_events(const struct archive *archive, OTF2_LocationRef location)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%" PRIu64 ".evt", archive->stem, location);
    return !archive->plain || (stat(path, &status) == 0 && status.st_size > 0);
}

bool archive_check_events(const struct archive *archive, OTF2_LocationRef location, uint64_t declared_events,
                          bool quiet)
{
    if (!archive->plain || (declared_events == 0 && !has_events(archive, location)))
        return true;
    snprintf(reading.path, sizeof reading.path, "%s/%" PRIu64 ".evt", archive->stem, location);
    const char *problem = check_file(true);
    if (!problem && archive->local_defs) {
        snprintf(reading.path, sizeof reading.path, "%s/%" PRIu64 ".def", archive->stem, location);
        problem = check_file(true);
    }
    if (problem && !quiet)
        fail(problem);
    return !problem;
}

bool archive_read_events(struct archive *archive, OTF2_LocationRef location, uint64_t declared_events,
                         const OTF2_EvtReaderCallbacks *callbacks, void *context, int64_t *total)
{
    if (declared_events == 0 && !has_events(archive, location))
        return true;
    if (!select_location(archive, location) ||
        (archive->local_defs && !read_local_definitions(archive, location)) ||
        !begin_reading(archive, text_format("/%" PRIu64 ".evt", location).text, true))
        return false;
    uint64_t count = 0;
    OTF2_EvtReader *reader = OTF2_Reader_GetEvtReader(archive->reader, location);
    bool done = reader && OTF2_EvtReader_SetCallbacks(reader, callbacks, context) == OTF2_SUCCESS &&
                OTF2_EvtReader_ReadEvents(reader, reading.most_records, &count) == OTF2_SUCCESS &&
                count < reading.most_records;
    if (reader)
        OTF2_Reader_CloseEvtReader(archive->reader, reader);
    *total += (int64_t)count;
    return end_reading(done);
}
