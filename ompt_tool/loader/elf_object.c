#include "ompt_tool/loader/elf_object.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/hash.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"

#define HIDDEN_VERSION 0x8000

/* Only fork takes it for writing. Readers never wait for each other, so this adds no order among the
 * program's locks. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_INITIALIZER;

int elf_each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    bool locked = pthread_rwlock_rdlock(&fork_lock) == 0; /* it fails in the forking thread's own handlers */
    int result = dl_iterate_phdr(visit, context);
    if (locked)
        pthread_rwlock_unlock(&fork_lock);
    return result;
}

static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_lock);
}

static void after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
    pthread_rwlock_init(&fork_lock, NULL);
}

bool elf_install_fork_handlers(void)
{
    return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

static void read_dynamic(struct elf_object *object, const Elf64_Dyn *entry)
{
    size_t data_size = 0, calls_size = 0, relative_count = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has already made some of these addresses absolute. */
        uintptr_t value = entry->d_un.d_val;
        const void *address = (const void *)(value < object->base ? object->base + value : value);
        switch (entry->d_tag) {
        // clang-format off
        case DT_SYMTAB: object->symbols = address; break;
        case DT_STRTAB: object->strings = address; break;
        case DT_GNU_HASH: object->gnu_hash = address; break;
        case DT_HASH: object->sysv_hash = address; break;
        case DT_VERSYM: object->versions = address; break;
        case DT_VERNEED: object->needed_versions = address; break;
        case DT_RELA: object->data = address; break;
        case DT_JMPREL: object->calls = address; break;
        case DT_RELASZ: data_size = value; break;
        case DT_PLTRELSZ: calls_size = value; break;
        case DT_RELACOUNT: relative_count = value; break;
        default: break;
            // clang-format on
        }
    }
    if (object->data) {
        object->data_end = object->data + data_size / sizeof(Elf64_Rela);
        object->data += relative_count;
    }
    if (object->calls)
        object->calls_end = object->calls + calls_size / sizeof(Elf64_Rela);
}

void elf_open(struct elf_object *object, const struct dl_phdr_info *info)
{
    *object = (struct elf_object){.name = info->dlpi_name ? info->dlpi_name : "",
                                  .base = info->dlpi_addr,
                                  .start = UINTPTR_MAX,
                                  .headers = info->dlpi_phdr,
                                  .header_count = info->dlpi_phnum};
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        uintptr_t start = object->base + header->p_vaddr;
        if (header->p_type == PT_LOAD) {
            object->start = MIN(object->start, start);
            object->end = MAX(object->end, start + header->p_memsz);
        } else if (header->p_type == PT_DYNAMIC) {
            read_dynamic(object, (const Elf64_Dyn *)start);
        }
    }
}

struct search {
    struct elf_object *object;
    const void *address;
};

static int holds_address(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            (uintptr_t)search->address - (info->dlpi_addr + header->p_vaddr) < header->p_memsz) {
            elf_open(search->object, info);
            return 1;
        }
    }
    return 0;
}

bool elf_find(struct elf_object *object, const void *address)
{
    return elf_each_object(holds_address, &(struct search){object, address});
}

uint64_t elf_identity(const struct elf_object *object)
{
    uint64_t hash = regul_hash_bytes(object->end - object->start, object->name, strlen(object->name));
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        if (header->p_type == PT_NOTE) /* the build id is among these */
            hash = regul_hash_bytes(hash, (const void *)(object->base + header->p_vaddr),
                                    MIN(header->p_memsz, 256));
    }
    return hash;
}

uint32_t elf_hash(const char *name)
{
    uint32_t hash = 5381;
    while (*name)
        hash = hash * 33 + (unsigned char)*name++;
    return hash;
}

bool elf_is_old_version(const struct elf_object *object, uint32_t index)
{
    return object->versions && object->versions[index] & HIDDEN_VERSION;
}

/* ELF states the number only in the older kind of hash table. In the newer, the last chain ends the
 * symbols. */
uint32_t elf_symbol_count(const struct elf_object *object)
{
    if (!object->gnu_hash)
        return object->sysv_hash ? object->sysv_hash[1] : 0;
    uint32_t bucket_count = object->gnu_hash[0], first = object->gnu_hash[1], last = 0;
    const uint32_t *buckets = object->gnu_hash + 4 + 2 * object->gnu_hash[2], *chain = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < first)
        return first;
    while (!(chain[last - first] & 1))
        last++;
    return last + 1;
}

static void *definition(const struct elf_object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || elf_is_old_version(object, index) ||
        ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ||
        strcmp(object->strings + symbol->st_name, name) != 0)
        return NULL;
    return (void *)(object->base + symbol->st_value);
}

void *elf_lookup(const struct elf_object *object, const char *name, uint32_t hash)
{
    void *found = NULL;
    if (object->gnu_hash && object->gnu_hash[0] > 0) {
        uint32_t bucket_count = object->gnu_hash[0], first = object->gnu_hash[1];
        uint32_t filter_words = object->gnu_hash[2], shift = object->gnu_hash[3];
        const uint64_t *filter = (const uint64_t *)(object->gnu_hash + 4);
        uint64_t word = filter[hash / 64 & (filter_words - 1)];
        if (!(word >> hash % 64 & word >> (hash >> shift) % 64 & 1))
            return NULL;
        const uint32_t *buckets = (const uint32_t *)(filter + filter_words), *chain = buckets + bucket_count;
        for (uint32_t i = buckets[hash % bucket_count]; i && !found; i = chain[i - first] & 1 ? 0 : i + 1)
            found = (chain[i - first] ^ hash) >> 1 ? NULL : definition(object, i, name);
    } else if (object->sysv_hash && object->sysv_hash[0] > 0) {
        uint32_t old_hash = 0;
        for (const char *at = name; *at; at++) {
            old_hash = (old_hash << 4) + (unsigned char)*at;
            old_hash = (old_hash ^ (old_hash >> 24 & 0xf0)) & 0x0fffffff;
        }
        const uint32_t *buckets = object->sysv_hash + 2, *chain = buckets + object->sysv_hash[0];
        for (uint32_t i = buckets[old_hash % object->sysv_hash[0]]; i && !found; i = chain[i])
            found = definition(object, i, name);
    }
    return found;
}

bool elf_next_reference(const struct elf_object *object, struct elf_cursor *cursor)
{
    if (!cursor->at && !cursor->in_calls)
        cursor->at = object->data;
    for (;;) {
        if (!cursor->at || cursor->at >= (cursor->in_calls ? object->calls_end : object->data_end)) {
            if (cursor->in_calls)
                return false;
            cursor->in_calls = true;
            cursor->at = object->calls;
            continue;
        }
        const Elf64_Rela *relocation = cursor->at++;
        uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
        if (index == 0 || (type != CPU_CALL_SLOT && type != CPU_DATA_SLOT && type != CPU_POINTER))
            continue;
        const Elf64_Sym *symbol = &object->symbols[index];
        cursor->reference =
            (struct elf_reference){object->strings + symbol->st_name, symbol,
                                   (void **)(object->base + relocation->r_offset), type == CPU_CALL_SLOT};
        if ((uintptr_t)cursor->reference.slot % sizeof(void *) == 0)
            return true;
    }
}

const char *elf_version(const struct elf_object *object, const struct elf_reference *reference)
{
    if (!object->versions)
        return NULL;
    unsigned wanted = object->versions[reference->symbol - object->symbols] & ~HIDDEN_VERSION;
    for (const Elf64_Verneed *file = object->needed_versions; file;
         file = file->vn_next ? (const void *)((const char *)file + file->vn_next) : NULL) {
        const Elf64_Vernaux *version = (const void *)((const char *)file + file->vn_aux);
        for (int i = 0; i < file->vn_cnt;
             i++, version = (const void *)((const char *)version + version->vna_next))
            if (version->vna_other == wanted)
                return object->strings + version->vna_name;
    }
    return NULL;
}

bool elf_rebind(const struct elf_object *object, void **slot, void *target)
{
    uintptr_t page_size = getpagesize(), page = (uintptr_t)slot & -page_size;
    bool writable = false, sealed = false;
    for (int i = 0; i < object->header_count; i++) {
        const Elf64_Phdr *header = &object->headers[i];
        uintptr_t start = object->base + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            writable |= (uintptr_t)slot >= start && (uintptr_t)slot < end;
        else if (header->p_type == PT_GNU_RELRO)
            sealed |= page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!writable || (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) < 0))
        return false;
    __atomic_store_n(slot, target, __ATOMIC_RELAXED);
    if (sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

bool elf_imports(const struct elf_object *object, const char *name)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        if (reference->symbol->st_shndx == SHN_UNDEF &&
            ELF64_ST_BIND(reference->symbol->st_info) != STB_WEAK && strcmp(reference->name, name) == 0)
            return true;
    }
    return false;
}
