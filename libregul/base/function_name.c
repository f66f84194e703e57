#include "libregul/base/function_name.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/dl_error.h"

/* libstdc++ is opened on demand: it is installed wherever a C++ program runs. */
static char *demangle(const char *name)
{
    static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    if (!cxa_demangle) {
        REGUL_PRESERVE_DL_ERROR;
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
    }
    int status;
    return cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

/* A function template's name begins with its return type. */
static void drop_return_type(char *name)
{
    const char *start = name, *end = strchr(name, '\0');
    int depth = 0;
    for (const char *at = name; end > name && end[-1] == '>' && at < end; at++) {
        if (depth == 0 && (at == name || strchr(" :", at[-1])) &&
            strncmp(at, "operator", strlen("operator")) == 0)
            break;
        depth += !!strchr("<([{", *at) - !!strchr(">)]}", *at);
        if (depth == 0 && *at == ' ' && strncmp(at, " const::", strlen(" const::")) != 0)
            start = at + 1;
    }
    memmove(name, start, end - start + 1);
}

char *regul_whole_function_name(const char *symbol)
{
    char *stem = strndup(symbol, strcspn(symbol, ".")); /* GCC appends "._omp_fn.N" */
    if (!stem)
        return NULL;
    char *name = demangle(stem);
    const char *member = strncmp(stem, "__", 2) == 0 ? strstr(stem + 2, "_MOD_") : NULL; /* gfortran's */
    if (name) {
        drop_parameters(name);
        drop_return_type(name);
    } else if (!member || asprintf(&name, "%.*s::%s", (int)(member - stem - 2), stem + 2,
                                   member + strlen("_MOD_")) < 0) {
        return stem;
    }
    free(stem);
    return name;
}

void regul_function_name(const char *symbol, char *name, size_t size)
{
    char *whole = regul_whole_function_name(symbol);
    snprintf(name, size, "%s", whole ? whole : "");
    free(whole);
}
