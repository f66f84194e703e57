/* Writes a POSIX tar file with libarchive. The library is opened only here, because it brings many others,
 * which would slow the start of every command. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct tar;

/* Returns NULL, after a message, if libarchive is missing. subject is what needs it, for that message. */
struct tar *tar_open(FILE *out, const char *subject);

/* A failure is left for tar_close to report. */
void tar_add(struct tar *tar, const char *name, const void *bytes, size_t size);

/* Ends the file and frees tar, but leaves the stream open. Returns false, after a message, on failure. */
bool tar_close(struct tar *tar);
