/* A cmocka group setup and teardown that give the tests an empty current folder, and put() to fill it. */
#ifndef REGUL_TESTS_HELPERS_SCRATCH_H
#define REGUL_TESTS_HELPERS_SCRATCH_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libregul/base/paths.h"
#include "tests/helpers/unit.h"

static inline void put(const char *path, const char *text)
{
    assert_int_equal(regul_make_parents(path, 0700), 0);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static inline int enter_scratch(void **state)
{
    static char folder[] = "/tmp/regul-unit-XXXXXX";
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int leave_scratch(void **state)
{
    return nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#endif
