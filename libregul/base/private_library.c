#include "libregul/base/private_library.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *object)
{
    static const ElfW(Dyn) none = {DT_NULL};
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_DYNAMIC)
            return (const void *)(object->dlpi_addr + part->p_vaddr);
    return &none;
}

static ElfW(Addr) dynamic_value(const struct dl_phdr_info *object, int tag)
{
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these entries on some machines only. */
static const void *dynamic_table(const struct dl_phdr_info *object, int tag)
{
    ElfW(Addr) address = dynamic_value(object, tag);
    return (const void *)(address < object->dlpi_addr ? address + object->dlpi_addr : address);
}

bool regul_object_needs(const struct dl_phdr_info *object, const char *library)
{
    const char *strings = dynamic_table(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strstr(strings + entry->d_un.d_val, library))
            return true;
    return false;
}

static char *private_strtok(char *text, const char *separators)
{
    static __thread char *rest;
    return strtok_r(text, separators, &rest);
}

static void write_slot(const struct dl_phdr_info *object, ElfW(Addr) slot, void *function)
{
    ElfW(Addr) page_bytes = sysconf(_SC_PAGESIZE), page = slot & -page_bytes;
    bool read_only = false;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        ElfW(Addr) start = object->dlpi_addr + part->p_vaddr;
        read_only |=
            part->p_type == PT_GNU_RELRO && slot >= start && page + page_bytes <= start + part->p_memsz;
    }
    if (read_only && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) < 0)
        return;
    *(void **)slot = function;
    if (read_only)
        mprotect((void *)page, page_bytes, PROT_READ);
}

static void rebind_strtok(const struct dl_phdr_info *object, int table_tag, int size_tag)
{
    const ElfW(Rela) *relocations = dynamic_table(object, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *strings = dynamic_table(object, DT_STRTAB);
    for (size_t i = 0; i < dynamic_value(object, size_tag) / sizeof *relocations; i++)
        if (strcmp(strings + symbols[_ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(relocations[i].r_info)].st_name,
                   "strtok") == 0)
            write_slot(object, object->dlpi_addr + relocations[i].r_offset, private_strtok);
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *library)
{
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, library, strlen(library)) != 0)
        return 0;
    if (dynamic_value(object, DT_PLTREL) == DT_RELA)
        rebind_strtok(object, DT_JMPREL, DT_PLTRELSZ);
    rebind_strtok(object, DT_RELA, DT_RELASZ);
    return 0;
}

void regul_give_own_strtok(const char *library)
{
    dl_iterate_phdr(visit_object, (void *)library);
}
