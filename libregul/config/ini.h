/* Reads an INI file. It accepts any line ending, a byte order mark, any letter case and spacing, quoted
 * values, and comments after ';' or '#'. It prints nothing, and is safe inside the preloaded library. */
#pragma once

#include <stddef.h>

#define REGUL_INI_MAX_LINE_BYTES 4096
#define REGUL_INI_MAX_FILE_BYTES (1 << 20)

/* Takes one "key = value". The section and the key are in lower case, with '-' for '_' and for spaces. The
 * section is "" above the first heading. Returns NULL, or what is wrong, such as "expected yes or no". */
typedef const char *regul_ini_handler(void *context, const char *section, const char *key, const char *value);

/* Calls the handler for every valid line, even after a mistake. Returns 0, -ENOENT if there is no such file,
 * -EINVAL for a mistake, or another -errno. On failure, error names the file and the first faulty line. */
int regul_ini_read(const char *path, regul_ini_handler *handle, void *context, char *error, size_t size);

/* Reads a file in the same way, but passes every problem to report, with its file and line. */
void regul_ini_review(const char *path, regul_ini_handler *handle, void (*report)(const char *problem));
