/* Names code from its object's symbols and line tables. It reads local files only. */
#ifndef REGUL_REPORT_RUN_SYMBOLS_H
#define REGUL_REPORT_RUN_SYMBOLS_H

#include <stdint.h>

/* What is unknown is empty, or 0. All text is printable. */
struct regul_place {
    char function[256]; /* the one that holds the construct, demangled and without its parameters */
    char file[256];     /* without its folder */
    int line;
    const char *symbol, *source; /* as the object spells them, while it is open, or NULL */
    const char *holder;          /* likewise, the symbol that function comes from */
};

/* Looks up the outlined function at offset, an address as the object's symbols give it. */
void regul_find_place(const char *object, uint64_t offset, struct regul_place *place);

/* For many look-ups in one object. Opening returns NULL on failure, which the others accept. */
struct regul_symbols;
struct regul_symbols *regul_symbols_open(const char *object);
void regul_symbols_close(struct regul_symbols *symbols);

/* The function that begins at offset, and the line of any instruction. */
void regul_symbols_function(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place);
void regul_symbols_line(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place);

/* The symbol of the function that holds an instruction, while the object is open, or NULL. */
const char *regul_symbols_holder(struct regul_symbols *symbols, uint64_t offset);

#endif
