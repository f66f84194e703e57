/* The filter file, which leaves functions and phases out of the call paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct regul_filter {
    char *words;
    struct regul_rule {
        const char *pattern;
        bool excludes, files, mangled;
    } * rules;
    size_t count;
};

/* Returns a filter file's text, to be freed, or NULL with a message in error. It checks the rules too. */
char *regul_filter_read(const char *path, char *error, size_t size);

/* On failure, error begins with the line's number. Free the filter in either case. */
bool regul_filter_parse(struct regul_filter *filter, const char *text, char *error, size_t size);
void regul_filter_free(struct regul_filter *filter);

/* The symbol is the name as the linker knows it. The file, with its folder, may be NULL. */
bool regul_filter_excludes(const struct regul_filter *filter, const char *name, const char *symbol,
                           const char *file);
