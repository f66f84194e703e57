#include "ompt_tool/loader/redirect.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct change {
    struct definition definition;
    void *replacement;
};

struct changes {
    const struct elf_object *definer;
    struct change *list;
    size_t count;
};

/* Adds the right to write to the pages of the symbol table, or takes it away again. */
static bool protect_symbols(const struct elf_object *object, uint32_t count, bool writable)
{
    uintptr_t start = (uintptr_t)object->symbols, page = start & -(uintptr_t)getpagesize();
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type != PT_LOAD || start - (object->base + header->p_vaddr) >= header->p_memsz)
            continue;
        int rights = PROT_READ | (header->p_flags & PF_X ? PROT_EXEC : 0) |
                     (writable || header->p_flags & PF_W ? PROT_WRITE : 0);
        return mprotect((void *)page, start + count * sizeof(Elf64_Sym) - page, rights) == 0;
    }
    return false;
}

static int rebind_callers(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct changes *changes = context;
    struct elf_object object;
    elf_open(&object, info);
    if (elf_is_regul(info->dlpi_phdr) || object.start == changes->definer->start)
        return 0;
    for (struct elf_cursor cursor = {0}; elf_next_reference(&object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        void *bound = *reference->slot;
        for (size_t i = elf_contains(changes->definer, bound) ? changes->count : 0; i-- > 0;) {
            const struct change *change = &changes->list[i];
            if (change->definition.function == bound && strcmp(change->definition.name, reference->name) == 0)
                elf_rebind(&object, reference->slot, change->replacement);
        }
    }
    return 0;
}

/* ThreadSanitizer takes the symbol table for a constant, and would crash on the store. */
__attribute__((no_sanitize_thread)) static void set_symbol(Elf64_Sym *symbol, Elf64_Addr value)
{
    __atomic_store_n(&symbol->st_value, value, __ATOMIC_RELEASE);
}

bool redirect_functions(const struct elf_object *definer, redirect_chooser *choose, void *context)
{
    uint32_t count = elf_symbol_count(definer);
    struct changes changes = {definer, calloc(count, sizeof *changes.list), 0};
    bool possible = changes.list && protect_symbols(definer, count, true);
    for (uint32_t index = 0; possible && index < count; index++) {
        Elf64_Sym *symbol = (Elf64_Sym *)&definer->symbols[index];
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        struct definition definition = {definer->strings + symbol->st_name,
                                        (void *)(definer->base + symbol->st_value),
                                        elf_is_old_version(definer, index)};
        void *replacement = choose(&definition, context);
        if (replacement) {
            changes.list[changes.count++] = (struct change){definition, replacement};
            set_symbol(symbol, (uintptr_t)replacement - definer->base);
        }
    }
    if (possible) {
        protect_symbols(definer, count, false);
        elf_each_object(rebind_callers, &changes);
    }
    free(changes.list);
    return possible;
}
