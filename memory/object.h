/* Reads the ELF files of the profiled processes: their address range, code, variables and source lines.
 * Addresses are link-time addresses, without the load bias. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#include "memory/ranges.h"
#include "memory/table.h"
#include "report/run/symbols.h"

enum object_role {
    OBJECT_PROGRAM,
    OBJECT_RUNTIME, /* libgomp or libomp */
    OBJECT_REGUL,
};

struct object {
    struct {
        uint64_t device, inode, changed_ns;
    } key;
    char *path;
    enum object_role role;
    uint64_t start, end;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf; /* NULL if it cannot be read */
    bool variables_read;
    struct ranges variables; /* each value is a symbol's name */
};

/* Returns NULL if the path is not a readable ELF file. */
struct object *object_open(struct table *objects, const char *path);
void object_close_all(struct table *objects);

/* Translates the file offset of an executable mapping to its address. */
bool object_code_address(const struct object *object, uint64_t offset, uint64_t *address);

/* Returns the code at an address, or NULL. Sets how many bytes of the segment lie before it and from it
 * on. */
const uint8_t *object_code(const struct object *object, uint64_t address, size_t *before, size_t *after);

const struct range *object_variable(struct object *object, uint64_t address);

/* Fills in the source locations of the call that returns to an address, innermost inlined function first, and
 * returns their number. System headers and libraries are skipped unless system_too is set. */
int object_call_places(struct object *object, uint64_t address, bool system_too, struct regul_place *places,
                       int capacity);
