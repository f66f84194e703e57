#include "report/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/message.h"

/* The standard finder would ask the servers in DEBUGINFOD_URLS. This one looks in /usr/lib/debug. */
static const Dwfl_Callbacks local_files = {.find_debuginfo = dwfl_build_id_find_debuginfo};

/* The C++ library is there wherever a C++ program runs, so regul need not depend on it. */
static char *demangle(const char *name)
{
    static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    if (!cxa_demangle) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
    }
    int status;
    return cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

static void set_function(struct regul_place *place, const char *symbol)
{
    char *name = strndup(symbol, strcspn(symbol, ".")); /* GCC appends "._omp_fn.N" */
    if (!name)
        return;
    char *demangled = demangle(name);
    const char *member = strncmp(name, "__", 2) == 0 ? strstr(name + 2, "_MOD_") : NULL; /* gfortran's */
    if (demangled)
        drop_parameters(demangled);
    if (member)
        snprintf(place->function, sizeof place->function, "%.*s::%s", (int)(member - name - 2), name + 2,
                 member + strlen("_MOD_"));
    else
        snprintf(place->function, sizeof place->function, "%s", demangled ? demangled : name);
    free(demangled);
    free(name);
}

/* Clang writes no index of addresses, so every unit is asked. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t offset)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, offset) > 0)
            return unit;
    return NULL;
}

/* Several rows share a function's first address, and the first of them is the directive's. */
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

/* Clang's outlined functions do not bear their parent's name: take the last function that begins above. */
static void find_enclosing(Dwarf_Die *unit, struct regul_place *place)
{
    struct enclosing best = {.file = place->file, .region_line = place->line};
    dwarf_getfuncs(unit, consider_function, &best, 0);
    if (best.symbol)
        set_function(place, best.symbol);
}

static void look_up(Dwfl_Module *module, uint64_t offset, struct regul_place *place)
{
    GElf_Off distance;
    GElf_Sym entry;
    const char *symbol = dwfl_module_addrinfo(module, offset, &distance, &entry, NULL, NULL, NULL);
    if (symbol && distance == 0) /* in a stripped object, the nearest symbol is another function's */
        set_function(place, symbol);
    Dwarf_Die *unit = find_unit(module, offset);
    const char *file = unit ? find_line(unit, offset, &place->line) : NULL;
    if (!file)
        return;
    snprintf(place->file, sizeof place->file, "%s", basename(file));
    if (!place->function[0])
        find_enclosing(unit, place);
}

void regul_find_place(const char *object, uint64_t offset, struct regul_place *place)
{
    *place = (struct regul_place){0};
    Dwfl *session = dwfl_begin(&local_files);
    if (!session)
        return;
    Dwfl_Module *module = dwfl_report_elf(session, object, object, -1, 0, true);
    if (module && dwfl_report_end(session, NULL, NULL) == 0)
        look_up(module, offset, place);
    dwfl_end(session);
    regul_printable(place->function);
    regul_printable(place->file);
}
