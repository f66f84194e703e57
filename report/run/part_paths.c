#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libregul/base/util.h"
#include "report/run/part.h"
#include "report/run/symbols.h"
#include "report/run/text.h"

#define KIND_NAME(name, text) text,
static const char *const kind_names[] = {LIVE_KINDS(KIND_NAME)};

struct naming {
    struct part *part;
    const struct regul_filter *filter;
    struct opened {
        struct opened *next;
        const struct live_object *object;
        struct regul_symbols *symbols;
    } * opened;
    json_t *places, *numbers; /* caches: places by address, and indexes by path or region */
};

static bool is_unchanged(const struct live_object *object)
{
    struct stat status;
    return stat(object->path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == object->size &&
           status.st_mtim.tv_sec * REGUL_SECOND + status.st_mtim.tv_nsec == object->changed_ns;
}

static struct regul_symbols *symbols_of(struct naming *naming, const struct live_object *object)
{
    struct opened *opened = naming->opened;
    while (opened && opened->object != object)
        opened = opened->next;
    if (opened || !object || !(opened = malloc(sizeof *opened)))
        return opened ? opened->symbols : NULL;
    *opened = (struct opened){naming->opened, object,
                              is_unchanged(object) ? regul_symbols_open(object->path) : NULL};
    naming->opened = opened;
    if (!opened->symbols) {
        char note[PATH_MAX + 80];
        snprintf(note, sizeof note, "Names are missing: %s has changed or gone since it ran.", object->path);
        json_array_append_new(naming->part->notes, json_printable(note));
    }
    return opened->symbols;
}

static json_t *look_up(struct naming *naming, struct live_address address, bool function)
{
    const struct live_object *object = part_record(naming->part, address.object, LIVE_OBJECT);
    struct regul_place place;
    (function ? regul_symbols_function : regul_symbols_line)(symbols_of(naming, object), address.offset,
                                                             &place);
    char label[320], labelled[600];
    snprintf(label, sizeof label, "%.255s+0x%x", object ? basename(object->path) : "?", address.offset);
    snprintf(labelled, sizeof labelled, "%s (%s)", place.function, label);
    const char *name = place.function[0] ? place.function : label;
    bool excluded = function && regul_filter_excludes(naming->filter, name, place.symbol, place.source);
    /* Without lines, only the offset tells one function's regions apart. */
    return json_pack("{so so so si so sI sb}", "name", json_printable(name), "region_name",
                     json_printable(place.function[0] && !place.line ? labelled : name), "file",
                     json_printable(place.file), "line", place.line, "object",
                     json_printable(object ? object->path : ""), "offset", (json_int_t)address.offset,
                     "excluded", excluded);
}

static json_t *place_of(struct naming *naming, struct live_address address, bool function)
{
    struct text key = text_format("%d %x %x", function, address.object, address.offset);
    if (!json_object_get(naming->places, key.text))
        json_object_set_new(naming->places, key.text, look_up(naming, address, function));
    return json_object_get(naming->places, key.text);
}

/* Returns the entry's index in the list, and appends it if it is new. It takes the caller's reference. */
static uint32_t index_in(struct naming *naming, json_t *list, json_t *entry)
{
    char *key = json_dumps(entry, JSON_COMPACT);
    const json_t *known = key ? json_object_get(naming->numbers, key) : NULL;
    uint32_t number = known ? (size_t)json_integer_value(known) : json_array_size(list);
    if (!known) {
        json_object_set_new(naming->numbers, key, json_integer(number));
        json_array_append(list, entry);
    }
    free(key);
    json_decref(entry);
    return number;
}

static void add_region(struct naming *naming, const struct live_region *region)
{
    const json_t *place = place_of(naming, region->code, true);
    json_t *entry =
        json_pack("{sO sO sO sO sO}", "name", json_object_get(place, "region_name"), "file",
                  json_object_get(place, "file"), "line", json_object_get(place, "line"), "object",
                  json_object_get(place, "object"), "offset", json_object_get(place, "offset"));
    part_unit(naming->part, region)->number = index_in(naming, naming->part->regions, entry);
}

static json_t *name_of(struct naming *naming, const struct live_node *node, bool *excluded)
{
    const struct live_text *text = part_record(naming->part, node->name, LIVE_TEXT);
    if (node->kind == KIND_PHASE && text)
        *excluded = regul_filter_excludes(naming->filter, text->text, text->text, NULL);
    if (node->kind == KIND_PROGRAM &&
        (text = part_record(naming->part, naming->part->process->command, LIVE_TEXT)))
        return json_printable(basename(text->text));
    if (text)
        return json_printable(text->text);
    if (node->kind != KIND_FUNCTION && node->kind != KIND_REGION)
        return json_string(node->kind == KIND_IMPLICIT_BARRIER ? "implicit barrier" : kind_names[node->kind]);
    const json_t *place = place_of(naming, node->code, true);
    *excluded = node->kind == KIND_FUNCTION && json_is_true(json_object_get(place, "excluded"));
    return json_incref(json_object_get(place, node->kind == KIND_REGION ? "region_name" : "name"));
}

static void add_node(struct naming *naming, const struct live_node *node)
{
    struct part *part = naming->part;
    struct part_unit *unit = part_unit(part, node);
    const struct live_node *parent = part_record(part, node->parent, LIVE_NODE);
    json_t *name = name_of(naming, node, &unit->excluded);
    if (unit->excluded) {
        unit->number = part_unit(part, parent)->number;
        json_decref(name);
        return;
    }
    const json_t *place = node->kind == KIND_REGION ? place_of(naming, node->code, true)
                                                    : place_of(naming, node->site, node->kind == KIND_TASK);
    json_t *path = json_pack("{so ss so sO sO}", "parent",
                             parent ? json_integer(part_unit(part, parent)->number) : json_null(), "kind",
                             kind_names[node->kind], "name", name, "file", json_object_get(place, "file"),
                             "line", json_object_get(place, "line"));
    const struct live_region *region = part_record(part, node->region, LIVE_REGION);
    if (region)
        json_object_set_new(path, "region", json_integer(part_unit(part, region)->number));
    unit->number = index_in(naming, part->paths, path);
    if (unit->number == json_array_size(part->roles))
        json_array_append_new(part->roles, json_integer(node->role));
}

void part_name_paths(struct part *part, const struct regul_filter *filter)
{
    struct naming naming = {part, filter, NULL, json_object(), json_object()};
    part->paths = json_array();
    part->regions = json_array();
    part->roles = json_array();
    part->notes = json_array();
    for (const struct live_text *note = NULL; (note = part_next(part, note, LIVE_NOTE));)
        json_array_append_new(part->notes, json_printable(note->text));
    for (const struct live_region *region = NULL; (region = part_next(part, region, LIVE_REGION));)
        add_region(&naming, region);
    for (const struct live_node *node = NULL; (node = part_next(part, node, LIVE_NODE));)
        add_node(&naming, node);
    for (struct opened *opened; (opened = naming.opened); free(opened)) {
        naming.opened = opened->next;
        regul_symbols_close(opened->symbols);
    }
    json_decref(naming.places);
    json_decref(naming.numbers);
}
