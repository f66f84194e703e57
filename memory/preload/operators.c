/* Interposes C++'s new and delete. Allocators such as jemalloc and tcmalloc define their own, which call
 * neither malloc nor free. Exceptions pass through these functions, so they must leave nothing to undo. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/preload/tracking.h"

/* Each form is a mangled name and its parameters, as declared and as passed on. An alignment is a
 * size_t, and std::nothrow is passed by its address. */
#define NEW_FORMS(X, stem)                                                                                   \
    X(stem##m, (size_t size), (size))                                                                        \
    X(stem##mRKSt9nothrow_t, (size_t size, const void *tag), (size, tag))                                    \
    X(stem##mSt11align_val_t, (size_t size, size_t alignment), (size, alignment))                            \
    X(stem##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag),                \
      (size, alignment, tag))
#define DELETE_FORMS(X, stem)                                                                                \
    X(stem##Pv, (void *block), (block))                                                                      \
    X(stem##Pvm, (void *block, size_t size), (block, size))                                                  \
    X(stem##PvRKSt9nothrow_t, (void *block, const void *tag), (block, tag))                                  \
    X(stem##PvSt11align_val_t, (void *block, size_t alignment), (block, alignment))                          \
    X(stem##PvmSt11align_val_t, (void *block, size_t size, size_t alignment), (block, size, alignment))      \
    X(stem##PvSt11align_val_tRKSt9nothrow_t, (void *block, size_t alignment, const void *tag),               \
      (block, alignment, tag))
#define EACH_NEW(X) NEW_FORMS(X, _Znw) NEW_FORMS(X, _Zna)
#define EACH_DELETE(X) DELETE_FORMS(X, _Zdl) DELETE_FORMS(X, _Zda)

#define NUMBER(name, parameters, arguments) NUMBER##name,
#define NAME(name, parameters, arguments) #name,
enum {
    EACH_NEW(NUMBER) EACH_DELETE(NUMBER) OPERATORS
};
static const char *const names[OPERATORS] = {EACH_NEW(NAME) EACH_DELETE(NAME)};

static void *_Atomic next[OPERATORS];

/* Takes the missing operators that this handle of dlsym leads to. Their objects are never unloaded. */
static void take_operators(void *handle)
{
    Dl_info own, found;
    dladdr(names, &own);
    for (int i = 0; i < OPERATORS; i++) {
        void *function = next[i] ? NULL : dlsym(handle, names[i]);
        if (!function || !dladdr(function, &found) || found.dli_fbase == own.dli_fbase)
            continue;
        if (handle != RTLD_NEXT)
            dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        atomic_compare_exchange_strong(&next[i], &(void *){NULL}, function);
    }
}

struct object_search {
    int skip;
    char *path;
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object_search *search = context;
    if (!*info->dlpi_name || search->skip-- > 0)
        return 0;
    search->path = strdup(info->dlpi_name);
    return 1;
}

/* Returns the path of a loaded library, to be freed, or NULL after the last. The loader must not be called
 * from within dl_iterate_phdr. */
static char *library_path(int number)
{
    struct object_search search = {number, NULL};
    dl_iterate_phdr(copy_path, &search);
    return search.path;
}

/* For a call that was bound to this library before its constructor ran. RTLD_NEXT misses the C++ library if
 * only a plug-in needs it, so the first library that has the operator serves. */
__attribute__((cold, noinline)) static void *find_operator(int number)
{
    bool was_busy = writer_busy;
    writer_busy = true;
    take_operators(RTLD_NEXT);
    char *path;
    for (int i = 0; !next[number] && (path = library_path(i)); i++) {
        void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            take_operators(library);
            dlclose(library);
        }
        free(path);
    }
    dlerror(); /* clears the error, which the program would otherwise see */
    writer_busy = was_busy;
    if (!next[number]) {
        fprintf(stderr, "regul: the program calls %s, which none of its libraries defines.\n", names[number]);
        abort();
    }
    return next[number];
}

/* The loader passes over a symbol whose value is 0. The symbol table is in the first segment. */
static void withdraw_operator(const char *name)
{
    extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier): the linker defines it
    const ElfW(Phdr) *segment = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    Dl_info found;
    ElfW(Sym) *symbol = NULL;
    if (!dladdr1(dlsym(RTLD_DEFAULT, name), &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        found.dli_fbase != &__ehdr_start)
        return;
    size_t page_bytes = sysconf(_SC_PAGESIZE);
    char *page = (char *)&symbol->st_value - (uintptr_t)&symbol->st_value % page_bytes;
    int protection =
        PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0);
    if (mprotect(page, page_bytes, protection | PROT_WRITE) == 0) {
        symbol->st_value = 0;
        mprotect(page, page_bytes, protection);
    }
}

/* An operator that the program's own libraries lack, as in Python, is withdrawn. Each plug-in then gets the
 * one that it would get without regul, which may be its own. The others are found now, because later another
 * thread might hold the loader's lock while it waits for the one that allocates. */
__attribute__((constructor)) static void find_operators_early(void)
{
    bool was_busy = writer_busy;
    writer_busy = true;
    take_operators(RTLD_NEXT);
    for (int i = 0; i < OPERATORS; i++)
        if (!next[i])
            withdraw_operator(names[i]);
    dlerror();
    writer_busy = was_busy;
}

static inline void *next_operator(int number)
{
    void *function = next[number];
    return function ? function : find_operator(number);
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define DEFINE_NEW(name, parameters, arguments)                                                              \
    EXPORTED void *name parameters;                                                                          \
    void *name parameters                                                                                    \
    {                                                                                                        \
        __typeof__(name) *allocate = next_operator(NUMBER##name);                                            \
        uint64_t time_ns = tracking_start(CALLER, size);                                                     \
        tracking_skips_next = true;                                                                          \
        void *block = allocate arguments;                                                                    \
        tracking_skips_next = false;                                                                         \
        return time_ns ? tracking_add(block, size, CALLER, time_ns) : block;                                 \
    }

#define DEFINE_DELETE(name, parameters, arguments)                                                           \
    EXPORTED void name parameters;                                                                           \
    void name parameters                                                                                     \
    {                                                                                                        \
        __typeof__(name) *release = next_operator(NUMBER##name);                                             \
        tracking_remove(block, JOURNAL_FREE);                                                                \
        release arguments;                                                                                   \
    }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
