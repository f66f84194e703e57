#include "report/trace/trace_defs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/trace/trace_records.h"

#define MOST_NAMED_FILES 10

struct reading {
    struct trace_defs *defs;
    const struct archive *archive;
    bool quiet;
    struct trace_records records;
    const struct record *members[UINT8_MAX + 1]; /* each paradigm's list of locations */
    struct regul_map threads;                    /* the thread plus one, by location */
};

static const enum path_kind kind_of_role[UINT8_MAX + 1] = {
    [OTF2_REGION_ROLE_PARALLEL] = PATH_REGION,
    [OTF2_REGION_ROLE_BARRIER] = PATH_BARRIER,
    [OTF2_REGION_ROLE_IMPLICIT_BARRIER] = PATH_IMPLICIT_BARRIER,
    [OTF2_REGION_ROLE_CRITICAL] = PATH_CRITICAL,
    [OTF2_REGION_ROLE_ATOMIC] = PATH_CRITICAL,
    [OTF2_REGION_ROLE_ORDERED] = PATH_ORDERED,
    [OTF2_REGION_ROLE_TASK] = PATH_TASK,
    [OTF2_REGION_ROLE_TASK_UNTIED] = PATH_TASK,
    [OTF2_REGION_ROLE_TASK_WAIT] = PATH_TASK_WAIT,
    [OTF2_REGION_ROLE_TASK_CREATE] = PATH_OPENMP,
    [OTF2_REGION_ROLE_FLUSH] = PATH_OPENMP,
};

static enum path_kind openmp_kind(OTF2_RegionRole role, const char *name)
{
    if (kind_of_role[role])
        return kind_of_role[role];
    if (strcmp(name, "omp_set_lock") == 0 || strcmp(name, "omp_set_nest_lock") == 0)
        return PATH_LOCK;
    return strcmp(name, "!$omp taskwait") == 0 ? PATH_TASK_WAIT : PATH_FUNCTION;
}

/* regul's own traces give the kind as the description. */
static enum path_kind kind_of(const struct record *region, const char *name, const char *description)
{
    enum path_kind described = path_kind_named(description);
    if (described != PATH_KINDS)
        return described;
    if (region->paradigm == OTF2_PARADIGM_MPI || text_begins(name, "MPI_"))
        return PATH_MPI;
    if (region->paradigm == OTF2_PARADIGM_OPENMP)
        return openmp_kind(region->type, name);
    if (strcmp(name, "pthread_mutex_lock") == 0)
        return PATH_LOCK;
    return strcmp(name, "TRACE BUFFER FLUSH") == 0 ? PATH_FLUSH : PATH_FUNCTION;
}

static void read_sites(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_REGION, &record);) {
        struct site site = {.name = trace_string(records, record->name),
                            .line = MIN(record->number, INT_MAX)};
        site.kind = kind_of(record, site.name, trace_string(records, record->description));
        site.file = trace_string(records, record->file);
        if (strcmp(site.file, "MPI") == 0) /* Score-P's stand-in for a file */
            site.file = "";
        heap_map_set(&reading->defs->sites, REGUL_KEY(record->id), cube_site(reading->defs->cube, site) + 1);
    }
}

struct placed {
    int64_t rank; /* INT_MAX without one */
    const struct record *location;
};

static int by_rank(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->location->owner != b->location->owner)
        return a->location->owner < b->location->owner ? -1 : 1;
    return (a->location > b->location) - (a->location < b->location);
}

static void add_process(struct reading *reading, const struct placed *first, size_t threads)
{
    const struct trace_records *records = &reading->records;
    const struct record *group = trace_record(records, RECORD_PROCESS, first->location->owner);
    const struct record *host = group ? trace_record(records, RECORD_HOST, group->owner) : NULL;
    struct cube_process *process =
        cube_add_process(reading->defs->cube, group ? trace_string(records, group->name) : "",
                         host ? trace_string(records, host->name) : "", threads);
    process->mpi = first->rank != INT_MAX;
    process->rank = process->mpi ? (int)first->rank : 0;
    for (const struct placed *placed = first; placed < first + threads; placed++) {
        const struct record *location = placed->location;
        bool left_out = !archive_check_events(reading->archive, location->id, location->number,
                                              reading->quiet || reading->defs->left_out >= MOST_NAMED_FILES);
        *LIST_APPEND(reading->defs->locations) =
            (struct trace_location){location->id, location->number, left_out};
        reading->defs->left_out += left_out;
        if (!left_out)
            heap_map_set(&reading->threads, REGUL_KEY(placed->location->id), reading->defs->locations.count);
    }
}

static void read_system(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    const struct record *world = reading->members[OTF2_PARADIGM_MPI];
    struct regul_map ranks = {0};
    for (uint32_t rank = 0; world && rank < world->member_count; rank++) {
        const struct record *location = trace_record(records, RECORD_LOCATION, world->members[rank]);
        if (location)
            heap_map_set(&ranks, REGUL_KEY(location->owner), rank + 1);
    }
    struct placed *all = heap_alloc(records->all.count, sizeof *all);
    size_t count = 0;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_LOCATION, &record);) {
        int64_t rank = (int64_t)regul_map_get(&ranks, REGUL_KEY(record->owner)) - 1;
        reading->defs->streams += record->type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM;
        if (record->type == OTF2_LOCATION_TYPE_CPU_THREAD || record->type == OTF2_LOCATION_TYPE_UNKNOWN)
            all[count++] = (struct placed){rank < 0 ? INT_MAX : rank, record};
    }
    qsort(all, count, sizeof *all, by_rank);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].location->owner == all[first].location->owner)
            end++;
        add_process(reading, &all[first], end - first);
    }
    free(all);
    regul_map_free(&ranks);
}

static void add_members(const struct reading *reading, struct comm *comm, const struct record *group)
{
    const struct record *list =
        group->type == OTF2_GROUP_TYPE_COMM_GROUP ? reading->members[group->paradigm] : NULL;
    comm->mpi = group->paradigm == OTF2_PARADIGM_MPI;
    LIST_RESERVE(comm->threads, comm->threads.count + group->member_count);
    for (uint32_t i = 0; i < group->member_count; i++) {
        uint64_t member = group->members[i];
        if (list)
            member = member < list->member_count ? list->members[member] : OTF2_UNDEFINED_LOCATION;
        *LIST_APPEND(comm->threads) = regul_map_get(&reading->threads, REGUL_KEY(member)) - 1;
        comm->present += *LIST_LAST(comm->threads) != CUBE_NONE;
    }
}

static void read_comms(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    struct trace_defs *defs = reading->defs;
    LIST_RESERVE(defs->comms, records->all.count + 1); /* so that they can point to each other */
    struct comm *world = LIST_APPEND(defs->comms);
    world->ranks = world;
    if (reading->members[OTF2_PARADIGM_MPI])
        add_members(reading, world, reading->members[OTF2_PARADIGM_MPI]);
    for (const struct record *record = NULL; trace_next_record(records, RECORD_COMM, &record);) {
        const struct record *group = trace_record(records, RECORD_GROUP, record->owner);
        const struct record *second = trace_record(records, RECORD_GROUP, record->second);
        struct comm *comm = LIST_APPEND(defs->comms);
        comm->ranks = group && group->flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS ? world : comm;
        if (group)
            add_members(reading, comm, group);
        if (second) {
            comm->first_group = comm->threads.count;
            add_members(reading, comm, second);
        }
        heap_map_set(&defs->comm_numbers, REGUL_KEY(record->id), defs->comms.count);
    }
}

/* The groups are those that a window can be posted to or started on. */
static void read_windows(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    struct trace_defs *defs = reading->defs;
    size_t before = defs->comms.count;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_WINDOW, &record);) {
        uint64_t number = regul_map_get(&defs->comm_numbers, REGUL_KEY(record->owner));
        if (!number || !defs->comms.at[number - 1].mpi)
            continue;
        struct comm *window = LIST_APPEND(defs->comms);
        *window = defs->comms.at[number - 1];
        window->is_window = true;
        heap_map_set(&defs->window_numbers, REGUL_KEY(record->id), defs->comms.count);
    }
    bool has_windows = defs->comms.count > before;
    for (const struct record *record = NULL;
         has_windows && trace_next_record(records, RECORD_GROUP, &record);)
        if (record->type == OTF2_GROUP_TYPE_COMM_GROUP && record->paradigm == OTF2_PARADIGM_MPI) {
            add_members(reading, LIST_APPEND(defs->comms), record);
            heap_map_set(&defs->group_numbers, REGUL_KEY(record->id), defs->comms.count);
        }
}

static const struct comm *comm_of(const struct trace_defs *defs, const struct record *topology)
{
    uint64_t number = regul_map_get(&defs->comm_numbers, REGUL_KEY(topology->owner));
    return number && defs->comms.at[number - 1].mpi ? &defs->comms.at[number - 1] : NULL;
}

/* Of several topologies, the first of those with the most ranks is shown. */
static void read_topology(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    const struct record *topology = NULL;
    const struct comm *comm = NULL;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_TOPOLOGY, &record);) {
        const struct comm *other = comm_of(reading->defs, record);
        if (other && (!comm || other->threads.count > comm->threads.count)) {
            topology = record;
            comm = other;
        }
    }
    if (!topology)
        return;
    struct cube *cube = reading->defs->cube;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_COORDINATE, &record);) {
        if (record->owner != topology->id || record->member_count != topology->member_count ||
            record->number >= comm->threads.count || comm->threads.at[record->number] == CUBE_NONE)
            continue;
        int sizes[UINT8_MAX], coordinates[UINT8_MAX];
        for (uint32_t i = 0; i < record->member_count; i++) {
            const struct record *dimension = trace_record(records, RECORD_DIMENSION, topology->members[i]);
            sizes[i] = dimension ? (int)dimension->number : 0;
            coordinates[i] = (int)record->members[i];
        }
        uint32_t process = cube->threads.at[comm->threads.at[record->number]].process;
        cube_set_coordinates(cube, &cube->processes.at[process], sizes, coordinates,
                             (int)record->member_count);
    }
}

static void interpret(struct reading *reading)
{
    const struct trace_records *records = &reading->records;
    struct trace_defs *defs = reading->defs;
    defs->first_tick = records->first_tick;
    defs->tick_ns = (double)REGUL_SECOND / (double)records->ticks_per_second;
    defs->length_ns = (int64_t)MIN((double)records->ticks * defs->tick_ns, TRACE_LONGEST_NS);
    for (const struct record *record = NULL; trace_next_record(records, RECORD_GROUP, &record);)
        if (record->type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
            reading->members[record->paradigm] = record;
    for (const struct record *record = NULL; trace_next_record(records, RECORD_ATTRIBUTE, &record);)
        if (strcmp(trace_string(records, record->name), "regul::folded") == 0)
            defs->folded = record->id;
    read_sites(reading);
    read_system(reading);
    read_comms(reading);
    read_windows(reading);
    read_topology(reading);
}

bool trace_defs_read(struct trace_defs *defs, struct archive *archive, struct cube *cube, bool quiet)
{
    *defs = (struct trace_defs){.cube = cube, .folded = OTF2_UNDEFINED_ATTRIBUTE};
    struct reading reading = {.defs = defs, .archive = archive, .quiet = quiet};
    bool done = trace_records_read(&reading.records, archive);
    if (done)
        interpret(&reading);
    trace_records_free(&reading.records);
    regul_map_free(&reading.threads);
    return done;
}

void trace_defs_free(struct trace_defs *defs)
{
    for (size_t i = 0; i < defs->comms.count; i++)
        if (!defs->comms.at[i].is_window)
            free(defs->comms.at[i].threads.at);
    free(defs->comms.at);
    free(defs->locations.at);
    regul_map_free(&defs->sites);
    regul_map_free(&defs->comm_numbers);
    regul_map_free(&defs->window_numbers);
    regul_map_free(&defs->group_numbers);
}
