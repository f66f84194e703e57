#include "report/output/region_name.h"

#include <stdlib.h>
#include <string.h>

#include "report/output/short_name.h"
#include "report/run/symbols.h"

#define MOST_OPEN_OBJECTS 32 /* each holds a descriptor or two */

void region_namer_close(struct region_namer *namer)
{
    for (size_t i = 0; i < namer->objects.count; i++)
        regul_symbols_close(namer->objects.at[i].symbols);
    free(namer->objects.at);
    *namer = (struct region_namer){0};
}

/* The result lasts until the next call. */
static struct regul_symbols *open_object(struct region_namer *namer, const char *path)
{
    for (size_t i = 0; i < namer->objects.count; i++)
        if (strcmp(namer->objects.at[i].path, path) == 0)
            return namer->objects.at[i].symbols;
    if (namer->objects.count == MOST_OPEN_OBJECTS)
        region_namer_close(namer);
    __auto_type object = LIST_APPEND(namer->objects);
    object->path = path;
    return object->symbols = regul_symbols_open(path);
}

struct region_name region_name_find(struct region_namer *namer, const struct regul_region_total *total)
{
    struct regul_place place;
    regul_symbols_function(open_object(namer, total->object), total->offset, &place);
    struct region_name name = {.file = text_format("%s", place.file), .line = place.line};
    if (place.holder)
        name.function = short_name(place.holder, total->object);
    for (int i = 0; i < total->caller_count && !name.function.text[0] && !name.caller.text[0]; i++) {
        const struct regul_caller *caller = &total->callers[i];
        const char *symbol = regul_symbols_holder(open_object(namer, caller->object), caller->offset);
        if (symbol)
            name.caller = short_name(symbol, caller->object);
    }
    return name;
}
