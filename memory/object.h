/* The ELF files of the profiled processes: their extent, code, variables and source lines. Addresses are the
 * file's own, before it is moved. */
#ifndef REGUL_MEMORY_OBJECT_H
#define REGUL_MEMORY_OBJECT_H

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

/* Returns NULL for what is no readable ELF file. */
struct object *object_open(struct table *objects, const char *path);
void object_close_all(struct table *objects);

/* Finds the address that the page at an offset in the file has when it is mapped as code. */
bool object_code_address(const struct object *object, uint64_t offset, uint64_t *address);

/* The code at an address, with the number of bytes of its segment before it and from it on, or NULL. */
const uint8_t *object_code(const struct object *object, uint64_t address, size_t *before, size_t *after);

const struct range *object_variable(struct object *object, uint64_t address);

/* Describes the call that returns to an address: first the innermost of the functions inlined there. It
 * leaves out those of the system's headers and libraries, unless told not to. Returns how many places it has
 * filled. */
int object_call_places(struct object *object, uint64_t address, bool system_too, struct regul_place *places,
                       int most);

#endif
