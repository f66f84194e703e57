/* Names a region from its object's symbols and line tables. It reads local files only. */
#ifndef REGUL_REPORT_SYMBOLS_H
#define REGUL_REPORT_SYMBOLS_H

#include <stdint.h>

/* What is unknown is empty, or 0. All text is printable. */
struct regul_place {
    char function[256]; /* the one that holds the construct, demangled and without its parameters */
    char file[256];     /* without its folder */
    int line;
};

/* Looks up the outlined function at offset, an address as the object's symbols give it. */
void regul_find_place(const char *object, uint64_t offset, struct regul_place *place);

#endif
