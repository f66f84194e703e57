#include "report/run/part_definitions.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/store/live.h"
#include "report/run/text.h"

#define DEFINE(what, ...) (join->failed |= OTF2_GlobalDefWriter_Write##what(join->writer, __VA_ARGS__) != 0)

static const struct {
    const char *name;
    OTF2_RegionRole role;
    OTF2_Paradigm paradigm;
} kinds[] = {
    {"program", OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MEASUREMENT_SYSTEM},
    {"phase", OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER},
    {"region", OTF2_REGION_ROLE_PARALLEL, OTF2_PARADIGM_OPENMP},
    {"barrier", OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_OPENMP},
    {"implicit_barrier", OTF2_REGION_ROLE_IMPLICIT_BARRIER, OTF2_PARADIGM_OPENMP},
    {"critical", OTF2_REGION_ROLE_CRITICAL, OTF2_PARADIGM_OPENMP},
    {"lock", OTF2_REGION_ROLE_CRITICAL, OTF2_PARADIGM_OPENMP},
    {"ordered", OTF2_REGION_ROLE_ORDERED, OTF2_PARADIGM_OPENMP},
    {"task", OTF2_REGION_ROLE_TASK, OTF2_PARADIGM_OPENMP},
    {"mpi", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI},
    {"function", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER}, /* and all others */
};

static const OTF2_RegionRole mpi_roles[ROLE_COUNT] = {
    OTF2_REGION_ROLE_FUNCTION,     OTF2_REGION_ROLE_POINT2POINT,  OTF2_REGION_ROLE_BARRIER,
    OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_REGION_ROLE_COLL_ALL2ALL,
    OTF2_REGION_ROLE_COLL_OTHER,   OTF2_REGION_ROLE_RMA,          OTF2_REGION_ROLE_FILE_IO,
};

/* A part's events number these things in their own way. Each is an array in its trace.json. */
enum {
    REGIONS,
    COMMUNICATORS,
    WINDOWS,
    GROUPS,
    MAPPING_COUNT
};

static const struct {
    const char *field;
    OTF2_MappingType type;
} mapped[MAPPING_COUNT] = {{"paths", OTF2_MAPPING_REGION},
                           {"communicators", OTF2_MAPPING_COMM},
                           {"windows", OTF2_MAPPING_RMA_WIN},
                           {"groups", OTF2_MAPPING_GROUP}};

struct mapping {
    const json_t *entries;
    size_t count;
    uint32_t *numbers; /* in the run's definitions */
};

/* Gets a key's number, and gives a new key the next one. Returns whether the key was new. */
static bool is_new(json_t *numbers, const char *key, uint32_t *number)
{
    const json_t *known = json_object_get(numbers, key);
    *number = known ? json_integer_value(known) : (json_int_t)json_object_size(numbers);
    return !known && json_object_set_new_nocheck(numbers, key, json_integer(*number)) == 0;
}

static OTF2_StringRef string(struct join *join, const char *text)
{
    uint32_t number;
    if (is_new(join->strings, text, &number))
        DEFINE(String, number, text);
    return number;
}

/* Frees the list. The base is added to each member. */
static OTF2_GroupRef define_group(struct join *join, OTF2_GroupType type, OTF2_Paradigm paradigm,
                                  json_t *list, uint64_t base)
{
    size_t count = json_array_size(list);
    uint64_t *members = calloc(count + 1, sizeof *members);
    for (size_t i = 0; members && i < count; i++)
        members[i] = base + json_integer_value(json_array_get(list, i));
    join->failed |= !members;
    if (members)
        DEFINE(Group, join->groups, string(join, ""), type, paradigm, OTF2_GROUP_FLAG_NONE, count, members);
    free(members);
    json_decref(list);
    return join->groups++;
}

static void define_process(struct join *join, const char *host, const char *name, const json_t *events)
{
    uint32_t node;
    if (is_new(join->hosts, host, &node))
        DEFINE(SystemTreeNode, node + 1, string(join, host), string(join, "node"), 0);
    DEFINE(LocationGroup, join->processes, string(join, name), OTF2_LOCATION_GROUP_TYPE_PROCESS, node + 1,
           OTF2_UNDEFINED_LOCATION_GROUP);
    for (size_t i = 0; i < json_array_size(events); i++)
        DEFINE(Location, join->locations++, string(join, text_format("thread %zu", i).text),
               OTF2_LOCATION_TYPE_CPU_THREAD, json_integer_value(json_array_get(events, i)), join->processes);
    join->processes++;
}

/* Returns the index of rank 0 of a part's MPI job among all jobs' ranks. A new job is appended to ranks. */
static size_t first_rank(struct join *join, const json_t *part, json_t *ranks)
{
    struct text key = text_format("%llx %llx", integer_in(part, "world"), integer_in(part, "ranks"));
    if (ranks && !json_object_get(join->worlds, key.text)) {
        json_object_set_new(join->worlds, key.text, json_integer((json_int_t)json_array_size(ranks)));
        for (json_int_t rank = 0; rank < integer_in(part, "ranks"); rank++)
            json_array_append_new(ranks, json_null());
    }
    return integer_in(join->worlds, key.text);
}

static void write_mapping(struct join *join, OTF2_DefWriter *writer, OTF2_MappingType type,
                          const uint32_t *numbers, size_t count)
{
    OTF2_IdMap *map = count ? OTF2_IdMap_CreateFromUint32Array(count, numbers, false) : NULL;
    join->failed |= count && (!map || OTF2_DefWriter_WriteMappingTable(writer, type, map));
    if (map)
        OTF2_IdMap_Free(map);
}

static void write_local(struct join *join, uint64_t location, const struct mapping mappings[MAPPING_COUNT])
{
    OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(join->archive, location);
    for (int i = 0; writer && i < MAPPING_COUNT; i++)
        write_mapping(join, writer, mapped[i].type, mappings[i].numbers, mappings[i].count);
    join->failed |= !writer || OTF2_Archive_CloseDefWriter(join->archive, writer);
}

/* Readers expect a location for every rank. */
static uint64_t define_absent_rank(struct join *join)
{
    uint64_t location = join->locations;
    json_t *events = json_pack("[i]", 0);
    define_process(join, "unknown", "unrecorded rank", events);
    json_decref(events);
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(join->archive, location);
    join->failed |= !writer || OTF2_Archive_CloseEvtWriter(join->archive, writer);
    write_local(join, location, (struct mapping[MAPPING_COUNT]){{0}});
    return location;
}

static void define_system(struct join *join, json_t **parts, size_t count)
{
    json_t *ranks = json_array(), *all = json_array();
    DEFINE(SystemTreeNode, 0, string(join, "run"), string(join, "machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (size_t i = 0; i < count; i++) {
        const json_t *events = json_object_get(parts[i], "events");
        bool mpi = json_is_true(json_object_get(parts[i], "mpi")) && json_array_size(events);
        struct text name = text_format("process %lld", integer_in(parts[i], "pid"));
        if (mpi)
            name = text_format("rank %lld, %s", integer_in(parts[i], "rank"), name.text);
        json_object_set_new(parts[i], "location", json_integer((json_int_t)join->locations));
        if (mpi)
            json_array_set_new(ranks, first_rank(join, parts[i], ranks) + integer_in(parts[i], "rank"),
                               json_integer((json_int_t)join->locations));
        define_process(join, text_in(parts[i], "host"), name.text, events);
    }
    for (size_t rank = 0; rank < json_array_size(ranks); rank++)
        if (json_is_null(json_array_get(ranks, rank)))
            json_array_set_new(ranks, rank, json_integer((json_int_t)define_absent_rank(join)));
    for (uint64_t location = 0; location < join->locations; location++)
        json_array_append_new(all, json_integer((json_int_t)location));
    define_group(join, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP, all, 0);
    if (json_array_size(ranks))
        define_group(join, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, json_incref(ranks), 0);
    json_decref(ranks);
}

bool join_begin(struct join *join, const char *folder, json_t **parts, size_t count, size_t locations)
{
    static const char *const attributes[FORK_ATTRIBUTES][2] = {
        {"regul::cores", "The cores that the call runs on"},
        {"regul::folded", "Whether the call is folded"},
        {"regul::jobs", "The jobs that run on lent cores"}};
    *join = (struct join){part_archive_open(folder, "traces", locations),
                          .strings = json_object(),
                          json_object(),
                          json_object(),
                          json_object(),
                          json_object(),
                          json_object(),
                          json_object(),
                          json_object()};
    if (!join->archive || OTF2_Archive_OpenDefFiles(join->archive) ||
        !(join->writer = OTF2_Archive_GetGlobalDefWriter(join->archive)))
        return false;
    json_int_t first = INT64_MAX, last = 0;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, integer_in(parts[i], "first"));
        last = MAX(last, integer_in(parts[i], "last"));
    }
    DEFINE(ClockProperties, REGUL_SECOND, first, last - first, first);
    DEFINE(Paradigm, OTF2_PARADIGM_OPENMP, string(join, "OpenMP"), OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN);
    DEFINE(Paradigm, OTF2_PARADIGM_MPI, string(join, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    for (int i = 0; i < FORK_ATTRIBUTES; i++)
        DEFINE(Attribute, i, string(join, attributes[i][0]), string(join, attributes[i][1]),
               OTF2_TYPE_UINT32);
    define_system(join, parts, count);
    return !join->failed;
}

static uint32_t region_of(struct join *join, const json_t *path, size_t role)
{
    size_t kind = 0;
    while (kind + 1 < REGUL_COUNT(kinds) && strcmp(kinds[kind].name, text_in(path, "kind")) != 0)
        kind++;
    uint32_t name = string(join, text_in(path, "name")), file = string(join, text_in(path, "file"));
    uint32_t line = integer_in(path, "line"), number;
    if (is_new(join->regions, text_format("%zx %x %x %x", kind, name, file, line).text, &number))
        DEFINE(Region, number, name, name, string(join, text_in(path, "kind")),
               role && role < ROLE_COUNT ? mpi_roles[role] : kinds[kind].role, kinds[kind].paradigm,
               OTF2_REGION_FLAG_NONE, file, line, line);
    return number;
}

static bool is_new_communicator(struct join *join, const json_t *part, const json_t *entry, uint32_t *number)
{
    struct text key = text_format("%zx %llx", first_rank(join, part, NULL), integer_in(entry, "id"));
    return is_new(join->communicators, key.text, number);
}

static uint32_t communicator_of(struct join *join, const json_t *part, const json_t *entry)
{
    uint32_t number;
    json_t *threads = json_object_get(entry, "threads"),
           *members = threads ? threads : json_object_get(entry, "ranks");
    struct text key = text_format("team %zx", json_object_size(join->communicators));
    if (threads ? !is_new(join->communicators, key.text, &number)
                : !is_new_communicator(join, part, entry, &number))
        return number;
    uint32_t group = define_group(
        join, OTF2_GROUP_TYPE_COMM_GROUP, threads ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_MPI,
        json_incref(members), threads ? (size_t)integer_in(part, "location") : first_rank(join, part, NULL));
    const char *name = threads ? "Thread team" : integer_in(entry, "id") ? "" : "MPI_COMM_WORLD";
    DEFINE(Comm, number, string(join, name), group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    return number;
}

static void define_topology(struct join *join, const json_t *part, const json_t *topology)
{
    uint32_t communicator, number, values[LIVE_DIMENSIONS];
    size_t count = MIN(json_array_size(json_object_get(topology, "dimensions")), LIVE_DIMENSIONS);
    join->failed |= is_new_communicator(join, part, topology, &communicator);
    if (is_new(join->topologies, text_format("%x", communicator).text, &number)) {
        for (size_t i = 0; i < count; i++)
            DEFINE(CartDimension, values[i] = join->dimensions++, string(join, ""),
                   json_integer_value(json_array_get(json_object_get(topology, "dimensions"), i)),
                   json_is_true(json_array_get(json_object_get(topology, "periodic"), i)));
        DEFINE(CartTopology, number, string(join, "MPI Cartesian"), communicator, count, values);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = json_integer_value(json_array_get(json_object_get(topology, "coordinates"), i));
    DEFINE(CartCoordinate, number, integer_in(topology, "rank"), count, values);
}

static uint32_t window_of(struct join *join, const json_t *entry, const struct mapping *communicators)
{
    size_t own = integer_in(entry, "communicator");
    join->failed |= own >= communicators->count;
    uint32_t communicator = own < communicators->count ? communicators->numbers[own] : 0, number;
    if (is_new(join->windows, text_format("%x %llx", communicator, integer_in(entry, "number")).text,
               &number))
        DEFINE(RmaWin, number, string(join, "MPI window"), communicator,
               OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    return number;
}

static uint32_t group_of(struct join *join, const json_t *part, json_t *ranks)
{
    size_t base = first_rank(join, part, NULL);
    json_t *identity = json_pack("[IO]", (json_int_t)base, ranks);
    char *key = json_dumps(identity, JSON_COMPACT);
    if (key && !json_object_get(join->rank_groups, key))
        json_object_set_new(join->rank_groups, key,
                            json_integer(define_group(join, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                                      json_incref(ranks), base)));
    join->failed |= !key;
    uint32_t number = key ? integer_in(join->rank_groups, key) : 0;
    free(key);
    json_decref(identity);
    return number;
}

static uint32_t number_of(struct join *join, const json_t *part, const struct mapping *mappings, int kind,
                          size_t index)
{
    json_t *entry = json_array_get(mappings[kind].entries, index);
    switch (kind) {
    case REGIONS:
        return region_of(join, entry,
                         json_integer_value(json_array_get(json_object_get(part, "roles"), index)));
    case COMMUNICATORS:
        return communicator_of(join, part, entry);
    case WINDOWS:
        return window_of(join, entry, &mappings[COMMUNICATORS]);
    default:
        return group_of(join, part, entry);
    }
}

bool join_part(struct join *join, const json_t *part)
{
    struct mapping mappings[MAPPING_COUNT];
    for (int kind = 0; kind < MAPPING_COUNT; kind++) {
        const json_t *entries = json_object_get(part, mapped[kind].field);
        uint32_t *numbers = calloc(json_array_size(entries) + 1, sizeof *numbers);
        mappings[kind] = (struct mapping){entries, numbers ? json_array_size(entries) : 0, numbers};
        join->failed |= !numbers;
        for (size_t i = 0; i < mappings[kind].count; i++)
            numbers[i] = number_of(join, part, mappings, kind, i);
    }
    for (size_t i = 0; i < json_array_size(json_object_get(part, "topologies")); i++)
        define_topology(join, part, json_array_get(json_object_get(part, "topologies"), i));
    for (size_t i = 0; i < json_array_size(json_object_get(part, "events")); i++)
        write_local(join, integer_in(part, "location") + i, mappings);
    for (int kind = 0; kind < MAPPING_COUNT; kind++)
        free(mappings[kind].numbers);
    return !join->failed;
}

bool join_end(struct join *join)
{
    json_t *tables[] = {join->strings,       join->hosts,      join->worlds,  join->regions,
                        join->communicators, join->topologies, join->windows, join->rank_groups};
    for (size_t i = 0; i < REGUL_COUNT(tables); i++)
        json_decref(tables[i]);
    if (!join->archive)
        return false;
    join->failed |= OTF2_Archive_CloseEvtFiles(join->archive) || OTF2_Archive_CloseDefFiles(join->archive);
    return OTF2_Archive_Close(join->archive) == 0 && !join->failed;
}
