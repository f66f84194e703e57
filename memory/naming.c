#include "memory/naming.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "libregul/base/function_name.h"
#include "libregul/base/util.h"
#include "report/run/json_values.h"

#define MAX_PLACES 12
#define NAME_SIZE 1024

static json_t *describe_stack(const struct code *frames)
{
    struct regul_place places[MAX_PLACES];
    int count = 0;
    for (int system_too = 0; system_too < 2 && count == 0; system_too++)
        for (int i = 0; i < JOURNAL_FRAMES && frames[i].object; i++)
            count += object_call_places(frames[i].object, frames[i].address, system_too, places + count,
                                        MAX_PLACES - count);
    json_t *stack = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(stack, json_pack("{ss ss si}", "function", places[i].function, "file",
                                               places[i].file, "line", places[i].line));
    return stack;
}

static json_t *name_by_callers(const json_t *stack, size_t depth)
{
    char name[NAME_SIZE] = "";
    const char *last_file = "";
    for (size_t i = 0; i < depth && i < json_array_size(stack); i++) {
        const json_t *place = json_array_get(stack, i);
        const char *function = text_in(place, "function"), *file = text_in(place, "file"),
                   *arrow = i ? " < " : "";
        int line = (int)integer_in(place, "line");
        size_t used = strlen(name);
        if (line)
            snprintf(name + used, sizeof name - used, "%s%s:%d", arrow,
                     strcmp(file, last_file) != 0 ? file : "", line);
        else if (function[0])
            snprintf(name + used, sizeof name - used, "%s%s (%s)", arrow, function, file);
        else
            snprintf(name + used, sizeof name - used, "%s%s", arrow, file);
        last_file = file;
    }
    return json_printable(name);
}

json_t *naming_structure(const struct structure *structure)
{
    static const char *const kinds[] = {"heap", "global", "named", "stack", "file", "other"};
    const struct structure_key *key = &structure->key;
    json_t *stack = key->kind == STRUCTURE_HEAP ? describe_stack(key->frames) : json_array(), *name;
    if (key->kind == STRUCTURE_HEAP) {
        name = name_by_callers(stack, 1);
    } else if (key->kind == STRUCTURE_GLOBAL) {
        char plain[NAME_SIZE];
        regul_function_name(object_variable(key->frames[0].object, key->frames[0].address)->value, plain,
                            sizeof plain);
        plain[strcspn(plain, "@")] = '\0'; /* a symbol's version */
        name = json_printable(plain);
    } else {
        name = json_printable(key->name);
    }
    return json_pack("{ss so so sI}", "kind", kinds[key->kind], "name", name, "stack", stack, "site",
                     (json_int_t)key->frames[0].address);
}

static size_t depth_of_difference(const json_t *own, const json_t *other)
{
    for (size_t i = 0; i < json_array_size(own) && i < json_array_size(other); i++)
        if (!json_equal(json_array_get(own, i), json_array_get(other, i)))
            return i + 1;
    return 1;
}

/* One source line may allocate several arrays, as in Fortran. Number them in order of code address. */
static void number_duplicates(json_t *structures, json_t *structure)
{
    size_t i;
    const json_t *other, *stack = json_object_get(structure, "stack");
    json_int_t site = integer_in(structure, "site");
    int before = 0, after = 0;
    json_array_foreach (structures, i, other) {
        json_int_t others = integer_in(other, "site");
        bool duplicate = json_array_size(stack) && json_equal(stack, json_object_get(other, "stack"));
        before += duplicate && others < site;
        after += duplicate && others > site;
    }
    if (before || after)
        json_object_set_new(structure, "name",
                            json_sprintf("%s #%d", text_in(structure, "name"), before + 1));
}

void naming_make_unique(json_t *structures)
{
    size_t i, k;
    json_t *structure, *other;
    json_array_foreach (structures, i, structure) {
        const json_t *stack = json_object_get(structure, "stack");
        size_t depth = 1;
        json_array_foreach (structures, k, other)
            depth = MAX(depth, depth_of_difference(stack, json_object_get(other, "stack")));
        if (depth > 1)
            json_object_set_new(structure, "name", name_by_callers(stack, depth));
        number_duplicates(structures, structure);
    }
    json_array_foreach (structures, i, structure)
        json_object_del(structure, "site");
}

json_t *naming_region(const struct sampled_region *region)
{
    struct regul_place place = {0};
    const struct object *object = region->key.object;
    if (object)
        regul_find_place(object->path, region->key.address, &place);
    if (object && !place.function[0])
        snprintf(place.function, sizeof place.function, "%.200s+0x%" PRIx64, basename(object->path),
                 region->key.address);
    const char *name = object ? place.function : region->key.address ? "unknown region" : "outside regions";
    return json_pack("{so ss si sb}", "name", json_printable(name), "file", place.file, "line", place.line,
                     "parallel", object || region->key.address);
}
