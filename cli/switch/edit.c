#include "cli/switch/edit.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/replace.h"

/* Returns the number of lines left out, or -errno. */
static int copy_unmarked(const char *path, const char *mark, FILE *out)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return errno == ENOENT ? 0 : -errno;
    char *line = NULL;
    size_t capacity = 0;
    int marked = 0;
    for (ssize_t length; (length = getline(&line, &capacity, in)) > 0;) {
        const char *at = strstr(line, mark);
        if (at && strchr("\r\n", at[strlen(mark)]))
            marked++;
        else
            fwrite(line, 1, length, out);
    }
    int result = feof(in) ? marked : -errno;
    free(line);
    fclose(in);
    return result;
}

int edit_marked_line(const char *path, const char *mark, const char *line)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return -errno;
    int result = copy_unmarked(path, mark, out);
    if (line && fflush(out) == 0)
        fprintf(out, "%s%s %s\n", size && text[size - 1] != '\n' ? "\n" : "", line, mark);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        result = -ENOMEM;
    if (result > 0 || (result == 0 && line))
        result = regul_replace_file(path, text, size);
    free(text);
    return result;
}
