#include "report/run/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/function_name.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

/* The standard finder would ask the servers in DEBUGINFOD_URLS. This one looks in /usr/lib/debug. */
static const Dwfl_Callbacks local_files = {.find_debuginfo = dwfl_build_id_find_debuginfo};

struct function {
    uint64_t start, size;
    const char *name;
    bool local;
};

struct regul_symbols {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Die *last_unit;
    struct function *functions; /* NULL until the first search */
    size_t function_count;
};

/* libdw would decode the whole symbol table for each search, which takes 30 ms in PyTorch's library. */
static void read_functions(struct regul_symbols *symbols)
{
    int count = dwfl_module_getsymtab(symbols->module);
    symbols->functions = calloc(MAX(count, 1), sizeof *symbols->functions);
    for (int i = 1; symbols->functions && i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(symbols->module, i, &entry, &start, NULL, NULL, NULL);
        int type = name && *name && entry.st_shndx != SHN_UNDEF ? GELF_ST_TYPE(entry.st_info) : STT_NOTYPE;
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            symbols->functions[symbols->function_count++] =
                (struct function){start, entry.st_size, name, GELF_ST_BIND(entry.st_info) == STB_LOCAL};
    }
}

/* The function that holds the offset, or NULL. Of several names for it, an exported one is preferred. */
static const struct function *find_function(struct regul_symbols *symbols, uint64_t offset)
{
    if (!symbols->functions)
        read_functions(symbols);
    const struct function *best = NULL;
    for (size_t i = 0; i < symbols->function_count; i++) {
        const struct function *one = &symbols->functions[i];
        if (offset - one->start < MAX(one->size, 1) &&
            (!best || one->start > best->start || (one->start == best->start && best->local && !one->local)))
            best = one;
    }
    return best;
}

static void set_function(struct regul_place *place, const char *symbol)
{
    place->holder = symbol;
    regul_function_name(symbol, place->function, sizeof place->function);
}

/* Clang writes no .debug_aranges, so this searches every compilation unit. */
static Dwarf_Die *find_unit(struct regul_symbols *symbols, uint64_t offset)
{
    Dwarf_Addr bias;
    if (symbols->last_unit && dwarf_haspc(symbols->last_unit, offset) > 0)
        return symbols->last_unit;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(symbols->module, unit, &bias));)
        if (dwarf_haspc(unit, offset) > 0)
            return symbols->last_unit = unit;
    return NULL;
}

/* Several rows of the line table share a function's first address. The first has the OpenMP directive. */
static const char *find_line(Dwarf_Die *unit, uint64_t offset, int *number)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool ends;
        if (dwarf_lineaddr(line, &address) == 0 && address == offset &&
            dwarf_lineendsequence(line, &ends) == 0 && !ends && dwarf_lineno(line, number) == 0)
            return dwarf_linesrc(line, NULL, NULL);
    }
    return NULL;
}

struct enclosing {
    const char *file;
    int region_line, line;
    const char *symbol;
};

/* dwarf_decl_file takes file 0 for none, though from DWARF 5 on it is the unit's own source. */
static const char *declaring_file(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static int consider_function(Dwarf_Die *function, void *context)
{
    struct enclosing *best = context;
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(function);
    const char *file = declaring_file(function);
    int line;
    if (!name || strstr(name, "omp_outlined") || name[0] == '.' || !file ||
        strcmp(basename(file), best->file) != 0 || dwarf_decl_line(function, &line) != 0 ||
        line > best->region_line || line <= best->line)
        return DWARF_CB_OK;
    const char *linked = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    best->symbol = linked ? linked : name;
    best->line = line;
    return DWARF_CB_OK;
}

/* Clang's outlined functions are not named after their parent, so take the nearest one declared above. */
static void find_enclosing(Dwarf_Die *unit, struct regul_place *place)
{
    struct enclosing best = {.file = place->file, .region_line = place->line};
    dwarf_getfuncs(unit, consider_function, &best, 0);
    if (best.symbol)
        set_function(place, best.symbol);
}

struct regul_symbols *regul_symbols_open(const char *object)
{
    struct regul_symbols *symbols = calloc(1, sizeof *symbols);
    if (symbols && (symbols->session = dwfl_begin(&local_files)) &&
        (symbols->module = dwfl_report_elf(symbols->session, object, object, -1, 0, true)) &&
        dwfl_report_end(symbols->session, NULL, NULL) == 0)
        return symbols;
    regul_symbols_close(symbols);
    return NULL;
}

void regul_symbols_close(struct regul_symbols *symbols)
{
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    free(symbols->functions);
    free(symbols);
}

void regul_symbols_function(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
    if (!symbols)
        return;
    const struct function *function = find_function(symbols, offset);
    if (function && function->start == offset) {
        place->symbol = function->name;
        set_function(place, function->name);
    }
    Dwarf_Die *unit = find_unit(symbols, offset);
    if (unit && (place->source = find_line(unit, offset, &place->line))) {
        snprintf(place->file, sizeof place->file, "%s", basename(place->source));
        if (!place->function[0])
            find_enclosing(unit, place);
    }
    regul_printable(place->function);
    regul_printable(place->file);
}

void regul_symbols_line(struct regul_symbols *symbols, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
    Dwarf_Die *unit = symbols ? find_unit(symbols, offset) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, offset) : NULL;
    if (line && dwarf_lineno(line, &place->line) == 0 && (place->source = dwarf_linesrc(line, NULL, NULL)))
        snprintf(place->file, sizeof place->file, "%s", basename(place->source));
    regul_printable(place->file);
}

const char *regul_symbols_holder(struct regul_symbols *symbols, uint64_t offset)
{
    const struct function *function = symbols ? find_function(symbols, offset) : NULL;
    return function ? function->name : NULL;
}

void regul_find_place(const char *object, uint64_t offset, struct regul_place *place)
{
    struct regul_symbols *symbols = regul_symbols_open(object);
    regul_symbols_function(symbols, offset, place);
    regul_symbols_close(symbols);
    place->symbol = place->source = place->holder = NULL;
}
