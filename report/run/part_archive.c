#include "report/run/part_archive.h"

#include <stdlib.h>

#include "libregul/base/util.h"

#define CHUNKS 4
#define BYTES_PER_LOCATION 10

struct chunks {
    int count;
    void *memory[CHUNKS];
};

/* When this returns NULL, the OTF2 library flushes the chunks that it has. */
static void *allocate(void *user, OTF2_FileType type, OTF2_LocationRef location, void **own, uint64_t size)
{
    (void)user, (void)type, (void)location;
    struct chunks *chunks = *own ? *own : (*own = calloc(1, sizeof *chunks));
    return chunks && chunks->count < CHUNKS ? chunks->memory[chunks->count++] = malloc(size) : NULL;
}

static void free_all(void *user, OTF2_FileType type, OTF2_LocationRef location, void **own, bool last)
{
    (void)user, (void)type, (void)location, (void)last;
    for (struct chunks *chunks = *own; chunks && chunks->count;)
        free(chunks->memory[--chunks->count]);
    free(*own);
    *own = NULL;
}

static OTF2_FlushType always_flush(void *user, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                                   bool last)
{
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

/* A reader holds a chunk of events for each location, so chunks are as small as the format allows. */
OTF2_Archive *part_archive_open(const char *folder, const char *name, size_t locations)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {allocate, free_all};
    uint64_t definitions = MIN(OTF2_CHUNK_SIZE_MIN + BYTES_PER_LOCATION * locations, OTF2_CHUNK_SIZE_MAX);
    OTF2_Archive *archive = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                              definitions, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive && !OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL) &&
        !OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL) &&
        !OTF2_Archive_SetSerialCollectiveCallbacks(archive) &&
        !OTF2_Archive_SetCreator(archive, "regul " REGUL_VERSION) && !OTF2_Archive_OpenEvtFiles(archive))
        return archive;
    if (archive)
        OTF2_Archive_Close(archive);
    return NULL;
}
