/* Names code from its object's symbols and line tables. It reads local files only. */
#pragma once

#include <stdint.h>

/* What is unknown is empty, or 0. All text is printable. */
struct regul_place {
    char function[256]; /* that contains the construct, demangled and without its parameters */
    char file[256];     /* without its folder */
    int line;
    const char *symbol, *source; /* unshortened, or NULL; valid while the object is open */
    const char *holder;          /* likewise: the symbol that function was made from */
};

/* Opens the object, looks up the outlined function at a link-time address, and closes the object. */
void regul_find_place(const char *object, uint64_t offset, struct regul_place *place);

/* For many look-ups in one object. Opening returns NULL on failure, and the other functions accept NULL. */
struct regul_symbols;
struct regul_symbols *regul_symbols_open(const char *object);
void regul_symbols_close(struct regul_symbols *symbols);

/* The first describes the function that begins at offset. The second finds the line of any instruction. */
void regul_symbols_function(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place);
void regul_symbols_line(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place);

/* Returns the symbol of the function that contains an instruction, or NULL. It lasts until the close. */
const char *regul_symbols_holder(struct regul_symbols *symbols, uint64_t offset);
