/* Reads the process's memory use, for the programs that check it. */
#ifndef MEMORY_H
#define MEMORY_H

#include "tests/cases/case.h"

struct memory {
    long mapped_kb, resident_kb;
};

static inline struct memory memory_now(void)
{
    long mapped, resident, page_kb = getpagesize() / 1024;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld %ld", &mapped, &resident) == 2);
    fclose(file);
    return (struct memory){mapped * page_kb, resident * page_kb};
}

#endif
