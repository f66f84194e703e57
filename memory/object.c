#include "memory/object.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/function_name.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/text.h"

/* Use local files only. The standard callback would query the servers in DEBUGINFOD_URLS. */
static const Dwfl_Callbacks local_files = {.find_debuginfo = dwfl_build_id_find_debuginfo};

static enum object_role find_role(const char *name)
{
    if (text_begins(name, "libregul"))
        return OBJECT_REGUL;
    return text_begins(name, "libgomp") || text_begins(name, "libomp") || text_begins(name, "libiomp")
               ? OBJECT_RUNTIME
               : OBJECT_PROGRAM;
}

/* Iterates over the PT_LOAD segments. Start with an index of 0. */
static bool next_segment(const struct object *object, int *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(object->elf, (*index)++, segment))
        if (segment->p_type == PT_LOAD)
            return true;
    return false;
}

static void load(struct object *object, const char *path)
{
    Dwarf_Addr bias;
    object->path = check_alloc(strdup(path));
    object->role = find_role(basename(path));
    object->session = check_alloc(dwfl_begin(&local_files));
    object->module = dwfl_report_elf(object->session, path, path, -1, 0, true);
    dwfl_report_end(object->session, NULL, NULL);
    object->elf = object->module ? dwfl_module_getelf(object->module, &bias) : NULL;
    object->start = UINT64_MAX;
    GElf_Phdr segment;
    for (int index = 0; object->elf && next_segment(object, &index, &segment);) {
        object->start = MIN(object->start, segment.p_vaddr);
        object->end = MAX(object->end, segment.p_vaddr + segment.p_memsz);
    }
}

struct object *object_open(struct table *objects, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct object sought = {
        .key = {status.st_dev, status.st_ino, status.st_mtim.tv_sec * REGUL_SECOND + status.st_mtim.tv_nsec}};
    struct object *object = table_get(objects, &sought.key);
    if (!object->path)
        load(object, path);
    return object->elf ? object : NULL;
}

void object_close_all(struct table *objects)
{
    struct object **list = table_list(objects, NULL);
    for (struct object **object = list; *object; object++) {
        ranges_clear(&(*object)->variables);
        dwfl_end((*object)->session);
        free((*object)->path);
    }
    free(list);
    table_clear(objects);
}

bool object_code_address(const struct object *object, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int index = 0; next_segment(object, &index, &segment);)
        if (segment.p_flags & PF_X && offset + getpagesize() > segment.p_offset &&
            offset < segment.p_offset + segment.p_filesz) {
            *address = segment.p_vaddr + offset - segment.p_offset;
            return true;
        }
    return false;
}

const uint8_t *object_code(const struct object *object, uint64_t address, size_t *before, size_t *after)
{
    size_t size;
    const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &size);
    GElf_Phdr segment;
    for (int index = 0; file && next_segment(object, &index, &segment);)
        if (address - segment.p_vaddr < segment.p_filesz && segment.p_offset <= size &&
            segment.p_filesz <= size - segment.p_offset) {
            *before = address - segment.p_vaddr;
            *after = segment.p_filesz - *before;
            return file + segment.p_offset + *before;
        }
    return NULL;
}

const struct range *object_variable(struct object *object, uint64_t address)
{
    int count = object->variables_read ? 0 : dwfl_module_getsymtab(object->module);
    object->variables_read = true;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(object->module, i, &symbol, &start, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF)
            ranges_put(&object->variables,
                       (struct range){start, start + symbol.st_size, (void *)name, start, 0});
    }
    return ranges_find(&object->variables, address);
}

struct places {
    struct regul_place *next, *end;
    bool system_too;
};

static void add_place(struct places *places, const char *symbol, const char *file, int line)
{
    if (places->next == places->end ||
        (!places->system_too && (strstr(file, "/include/c++/") || text_begins(file, "/usr/include/"))))
        return;
    struct regul_place *place = places->next++;
    *place = (struct regul_place){.line = line};
    if (symbol)
        regul_function_name(symbol, place->function, sizeof place->function);
    snprintf(place->file, sizeof place->file, "%s", basename(file));
    regul_printable(place->function);
    regul_printable(place->file);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* Walks the DIE tree itself, since dwarf_getscopes does not give the callers of an inlined function. */
static void add_inlined(struct places *places, Dwarf_Die *unit, Dwarf_Die *scope, uint64_t address,
                        const char **file, int *line)
{
    Dwarf_Die child;
    Dwarf_Files *files;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        bool holds = dwarf_haspc(&child, address) > 0;
        if (holds || dwarf_tag(&child) == DW_TAG_namespace || dwarf_tag(&child) == DW_TAG_module)
            add_inlined(places, unit, &child, address, file, line);
        if (!holds || dwarf_tag(&child) != DW_TAG_inlined_subroutine ||
            dwarf_getsrcfiles(unit, &files, NULL) != 0)
            continue;
        add_place(places, dwarf_diename(&child), *file, *line);
        const char *caller = dwarf_filesrc(files, number_of(&child, DW_AT_call_file), NULL, NULL);
        *file = caller ? caller : "?";
        *line = (int)number_of(&child, DW_AT_call_line);
    }
}

int object_call_places(struct object *object, uint64_t address, bool system_too, struct regul_place *places,
                       int capacity)
{
    if (!system_too && (text_begins(object->path, "/usr/lib") || text_begins(object->path, "/lib")))
        return 0;
    struct places filled = {places, places + capacity, system_too};
    uint64_t call = address - 1;
    GElf_Off distance;
    GElf_Sym entry;
    const char *symbol = dwfl_module_addrinfo(object->module, call, &distance, &entry, NULL, NULL, NULL);
    if (symbol && distance >= entry.st_size)
        symbol = NULL;
    Dwarf_Addr bias;
    Dwarf_Die *unit = NULL; /* search every unit, since Clang writes no .debug_aranges */
    while ((unit = dwfl_module_nextcu(object->module, unit, &bias)) && dwarf_haspc(unit, call) <= 0)
        continue;
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, call) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    char spot[sizeof places->file];
    if (file) {
        dwarf_lineno(row, &line);
        add_inlined(&filled, unit, unit, call, &file, &line);
    } else {
        snprintf(spot, sizeof spot, "%.200s+0x%llx", basename(object->path), (unsigned long long)address);
        file = spot;
    }
    if (!symbol || strcmp(symbol, "_start") != 0)
        add_place(&filled, symbol, file, line);
    return (int)(filled.next - places);
}
