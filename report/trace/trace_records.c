#include "report/trace/trace_records.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OTF2's */

static OTF2_CallbackCode add_record(struct trace_records *records, struct record record)
{
    *LIST_APPEND(records->all) = record;
    heap_map_set(&records->numbers, REGUL_KEY(record.kind, record.id), records->all.count);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add_with_members(struct trace_records *records, struct record record,
                                          const uint64_t *wide, const uint32_t *narrow)
{
    record.members = heap_alloc(record.member_count, sizeof *record.members);
    for (uint32_t i = 0; i < record.member_count && (wide || narrow); i++)
        record.members[i] = wide ? wide[i] : narrow[i];
    return add_record(records, record);
}

static OTF2_CallbackCode on_clock(void *context, uint64_t ticks_per_second, uint64_t first_tick,
                                  uint64_t ticks, uint64_t date)
{
    struct trace_records *records = context;
    records->ticks_per_second = ticks_per_second;
    records->first_tick = first_tick;
    records->ticks = ticks;
    return ticks_per_second ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static OTF2_CallbackCode on_string(void *records, OTF2_StringRef id, const char *text)
{
    return add_record(records, (struct record){RECORD_STRING, id, .text = heap_printable(text)});
}

static OTF2_CallbackCode on_attribute(void *records, OTF2_AttributeRef id, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    return add_record(records, (struct record){RECORD_ATTRIBUTE, id, .name = name});
}

static OTF2_CallbackCode on_host(void *records, OTF2_SystemTreeNodeRef id, OTF2_StringRef name,
                                 OTF2_StringRef class, OTF2_SystemTreeNodeRef parent)
{
    return add_record(records, (struct record){RECORD_HOST, id, .name = name});
}

static OTF2_CallbackCode on_process(void *records, OTF2_LocationGroupRef id, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef host,
                                    OTF2_LocationGroupRef creator)
{
    return add_record(records, (struct record){RECORD_PROCESS, id, .name = name, .owner = host});
}

static OTF2_CallbackCode on_location(void *records, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events, OTF2_LocationGroupRef process)
{
    return add_record(records,
                      (struct record){RECORD_LOCATION, id, .owner = process, .number = events, .type = type});
}

static OTF2_CallbackCode on_region(void *records, OTF2_RegionRef id, OTF2_StringRef name,
                                   OTF2_StringRef canonical, OTF2_StringRef description, OTF2_RegionRole role,
                                   OTF2_Paradigm paradigm, OTF2_RegionFlag flags, OTF2_StringRef file,
                                   uint32_t line, uint32_t last_line)
{
    return add_record(records,
                      (struct record){RECORD_REGION, id, .name = name, .description = description,
                                      .file = file, .number = line, .type = role, .paradigm = paradigm});
}

static OTF2_CallbackCode on_group(void *records, OTF2_GroupRef id, OTF2_StringRef name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count,
                                  const uint64_t *members)
{
    struct record group = {RECORD_GROUP,         id, .type = type, .paradigm = paradigm, .flags = flags,
                           .member_count = count};
    return add_with_members(records, group, members, NULL);
}

static OTF2_CallbackCode on_intercomm(void *records, OTF2_CommRef id, OTF2_StringRef name,
                                      OTF2_GroupRef group, OTF2_GroupRef second, OTF2_CommRef common,
                                      OTF2_CommFlag flags)
{
    return add_record(records, (struct record){RECORD_COMM, id, .owner = group, .second = second});
}

static OTF2_CallbackCode on_comm(void *records, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef group,
                                 OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return on_intercomm(records, id, name, group, OTF2_UNDEFINED_GROUP, parent, flags);
}

static OTF2_CallbackCode on_window(void *records, OTF2_RmaWinRef id, OTF2_StringRef name, OTF2_CommRef comm,
                                   OTF2_RmaWinFlag flags)
{
    return add_record(records, (struct record){RECORD_WINDOW, id, .owner = comm});
}

static OTF2_CallbackCode on_dimension(void *records, OTF2_CartDimensionRef id, OTF2_StringRef name,
                                      uint32_t size, OTF2_CartPeriodicity periodicity)
{
    return add_record(records, (struct record){RECORD_DIMENSION, id, .number = size});
}

static OTF2_CallbackCode on_topology(void *records, OTF2_CartTopologyRef id, OTF2_StringRef name,
                                     OTF2_CommRef comm, uint8_t count,
                                     const OTF2_CartDimensionRef *dimensions)
{
    return add_with_members(records,
                            (struct record){RECORD_TOPOLOGY, id, .owner = comm, .member_count = count}, NULL,
                            dimensions);
}

static OTF2_CallbackCode on_coordinate(void *records, OTF2_CartTopologyRef topology, uint32_t rank,
                                       uint8_t count, const uint32_t *coordinates)
{
    struct record coordinate = {RECORD_COORDINATE, .owner = topology, .number = rank, .member_count = count};
    return add_with_members(records, coordinate, NULL, coordinates);
}

bool trace_records_read(struct trace_records *records, struct archive *archive)
{
    *records = (struct trace_records){.ticks_per_second = 1000000000};
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_host);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_process);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_comm);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_intercomm);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(callbacks, on_window);
    OTF2_GlobalDefReaderCallbacks_SetCartDimensionCallback(callbacks, on_dimension);
    OTF2_GlobalDefReaderCallbacks_SetCartTopologyCallback(callbacks, on_topology);
    OTF2_GlobalDefReaderCallbacks_SetCartCoordinateCallback(callbacks, on_coordinate);
    bool done = archive_read_definitions(archive, callbacks, records);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    return done;
}

void trace_records_free(struct trace_records *records)
{
    for (size_t i = 0; i < records->all.count; i++) {
        free(records->all.at[i].text);
        free(records->all.at[i].members);
    }
    free(records->all.at);
    regul_map_free(&records->numbers);
}

bool trace_next_record(const struct trace_records *records, enum record_kind kind,
                       const struct record **record)
{
    for (size_t i = *record ? *record - records->all.at + 1 : 0; i < records->all.count; i++) {
        *record = &records->all.at[i];
        if ((*record)->kind == kind)
            return true;
    }
    return false;
}

const struct record *trace_record(const struct trace_records *records, enum record_kind kind, uint64_t id)
{
    uint64_t number = regul_map_get(&records->numbers, REGUL_KEY(kind, id));
    return number ? &records->all.at[number - 1] : NULL;
}

const char *trace_string(const struct trace_records *records, OTF2_StringRef id)
{
    const struct record *string = trace_record(records, RECORD_STRING, id);
    return string ? string->text : "";
}
