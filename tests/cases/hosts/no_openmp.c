/* A program without OpenMP, which prints what a preloaded library could have left behind. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static size_t count_files(const char *pattern)
{
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    return files.gl_pathc;
}

int main(void)
{
    printf("errno %d\n", errno);
    printf("dlerror %d\n", dlerror() != NULL);
    printf("threads %zu\n", count_files("/proc/self/task/*"));
    printf("descriptors %zu\n", count_files("/proc/self/fd/*"));
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LD_PRELOAD=", 11) != 0 && strncmp(*variable, "REGUL_", 6) != 0)
            puts(*variable);
}
