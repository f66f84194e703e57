/* Reads a loaded object's dynamic section in place. It never waits for a dlopen, and allocates nothing. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_object {
    const char *name; /* "" for the program */
    uintptr_t base, start, end;
    const Elf64_Phdr *headers;
    int header_count;
    const Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    const Elf64_Verneed *needed_versions;
    const Elf64_Rela *data, *data_end, *calls, *calls_end;
};

/* One place where an object refers to a symbol. */
struct elf_reference {
    const char *name;
    const Elf64_Sym *symbol;
    void **slot;
    bool call; /* a slot of the PLT, which may still be unbound */
};

struct elf_cursor {
    const Elf64_Rela *at;
    bool in_calls;
    struct elf_reference reference;
};

/* Does what dl_iterate_phdr does. Its lock would stay locked in a child that another thread forked meanwhile,
 * so this function delays fork once elf_install_fork_handlers has succeeded. */
int elf_each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
bool elf_install_fork_handlers(void);

void elf_open(struct elf_object *object, const struct dl_phdr_info *info);

static inline bool elf_contains(const struct elf_object *object, const void *address)
{
    return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

struct address_range {
    uintptr_t start, end;
};

/* The addresses of libregul.so itself. */
static inline struct address_range elf_regul_range(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return (struct address_range){(uintptr_t)__ehdr_start, (uintptr_t)_end};
}

static inline bool elf_is_regul(const void *address)
{
    return (uintptr_t)address >= elf_regul_range().start && (uintptr_t)address < elf_regul_range().end;
}

/* Finds the object that holds an address. */
bool elf_find(struct elf_object *object, const void *address);

/* Tells one object from another that is later loaded at the same address. */
uint64_t elf_identity(const struct elf_object *object);

uint32_t elf_hash(const char *name);

/* The default version of a symbol that the object defines, or NULL. */
void *elf_lookup(const struct elf_object *object, const char *name, uint32_t hash);

static inline bool elf_defines(const struct elf_object *object, const char *name)
{
    return elf_lookup(object, name, elf_hash(name));
}

static inline bool elf_is_libc(const struct elf_object *object)
{
    return elf_defines(object, "gnu_get_libc_version");
}

/* Whether the object has glibc's thread functions. Before 2.34 that is libpthread, and since then libc. */
static inline bool elf_is_libpthread(const struct elf_object *object)
{
    return elf_defines(object, "__pthread_get_minstack");
}

uint32_t elf_symbol_count(const struct elf_object *object);

/* Whether the symbol with that index is another version than the default. */
bool elf_is_old_version(const struct elf_object *object, uint32_t index);

/* Steps a zeroed cursor to the next reference, through the data first and then the calls. */
bool elf_next_reference(const struct elf_object *object, struct elf_cursor *cursor);

/* The version that a reference asks for, or NULL. */
const char *elf_version(const struct elf_object *object, const struct elf_reference *reference);

/* Stores an address in a slot, even one that has been made read-only. Returns whether it could. */
bool elf_rebind(const struct elf_object *object, void **slot, void *target);

/* Whether the object needs another to define the name. A weak reference does not count. */
bool elf_imports(const struct elf_object *object, const char *name);
