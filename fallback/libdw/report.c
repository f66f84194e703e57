/* Without libdw no object can be opened, so code is known only by its object and offset. */
#include <stddef.h>

#include "report/run/symbols.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void regul_find_place(const char *object, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
}

struct regul_symbols *regul_symbols_open(const char *object)
{
    return NULL;
}

void regul_symbols_close(struct regul_symbols *symbols)
{
}

void regul_symbols_function(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
}

void regul_symbols_line(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
}

const char *regul_symbols_holder(struct regul_symbols *symbols, uint64_t offset)
{
    return NULL;
}
