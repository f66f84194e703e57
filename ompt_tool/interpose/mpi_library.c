#include "ompt_tool/interpose/mpi_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "ompt_tool/record/mpi.h"

#define PREFIX "PMPI_"
#define DIRECT "direct_" /* precedes the name of a function that the wrappers call */

/* The MPI library may lack a function that is only wrapped. It must have these, which other wrappers call. */
static const char *const also_called[] = {"Allreduce",
                                          "Barrier",
                                          "Bcast",
                                          "Comm_free",
                                          "Comm_split",
                                          "Comm_split_type",
                                          "Improbe",
                                          "Iprobe",
                                          "Irsend",
                                          "Isend",
                                          "Issend",
                                          "Recv",
                                          "Wait",
                                          "Send",
                                          "Test",
                                          "Testall",
                                          "Testany",
                                          "Testsome",
                                          "Request_get_status"};

static const char *soname_of(const struct elf_object *library)
{
    for (const Elf64_Phdr *part = library->headers; part < library->headers + library->header_count; part++)
        for (const Elf64_Dyn *entry = (const void *)(library->base + part->p_vaddr);
             part->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_SONAME)
                return library->strings + entry->d_un.d_val;
    return basename(library->name);
}

/* An ABI is a family and the number in the soname. The rest of the name says little: libmpi.so.12 is MPICH,
 * Intel MPI or Open MPI 1.10, and Cray adds the compiler, as in libmpi_gnu_123.so.12. So the family is known
 * by a symbol that its mpi.h refers to. ompt_tool/mpi/describe gives the wrappers the same name. */
static void abi_name(const struct elf_object *library, char name[static NAME_MAX])
{
    const char *soname = soname_of(library), *suffix = strstr(soname, ".so.");
    const char *family = elf_defines(library, "ompi_mpi_comm_world") ? "libmpi"
                         : elf_defines(library, "MPIR_Dup_fn")       ? "libmpich"
                                                                     : NULL;
    if (!suffix)
        snprintf(name, NAME_MAX, "%s", soname);
    else
        snprintf(name, NAME_MAX, "%.*s%.*s", family ? (int)strlen(family) : (int)(suffix - soname),
                 family ? family : soname, 4 + (int)strcspn(suffix + 4, "."), suffix);
}

static void *open_wrappers(const struct elf_object *library)
{
    char own[PATH_MAX], path[PATH_MAX], name[NAME_MAX];
    Dl_info info;
    if (!dladdr((const void *)open_wrappers, &info) || !realpath(info.dli_fname, own))
        return NULL;
    *strrchr(own, '/') = '\0';
    abi_name(library, name);
    return regul_run_path(path, "%s/regul/wrap-%s", own, name) ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static size_t wrapper_count; /* a process loads one list */

static int compare_name(const void *name, const void *wrapper)
{
    return strcmp(name, ((const struct regul_wrapper *)wrapper)->name);
}

static const struct regul_wrapper *find_listed(const struct regul_wrapper *wrappers, const char *name)
{
    return wrappers ? bsearch(name, wrappers, wrapper_count, sizeof *wrappers, compare_name) : NULL;
}

static void *find_function(const struct elf_object *library, const char *name)
{
    char target[64];
    snprintf(target, sizeof target, PREFIX "%s", name);
    return elf_lookup(library, target, elf_hash(target));
}

static bool is_only_wrapped(const struct regul_wrapper *wrappers, const char *name)
{
    for (size_t i = 0; i < REGUL_COUNT(also_called); i++)
        if (strcmp(also_called[i], name) == 0)
            return false;
    return find_listed(wrappers, name);
}

/* The loader does not search an MPI that a plug-in has loaded. What it did find for a variable is kept, since
 * that may be the program's copy. Returns the first symbol that is missing and needed, or NULL. */
static const char *bind_wrappers(const struct elf_object *object, const struct regul_wrapper *wrappers,
                                 const struct elf_object *library)
{
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const char *name = cursor.reference.name;
        bool function = strncmp(name, DIRECT PREFIX, strlen(DIRECT PREFIX)) == 0;
        name += function ? strlen(DIRECT) : 0;
        if (!function && (strncasecmp(name, "ompi_", 5) != 0 || *cursor.reference.slot))
            continue;
        void *address = elf_lookup(library, name, elf_hash(name));
        if (address ? !elf_rebind(object, cursor.reference.slot, address)
                    : !function || !is_only_wrapped(wrappers, name + strlen(PREFIX)))
            return name;
    }
    return NULL;
}

const struct regul_wrapper *mpi_library_load_wrappers(const struct elf_object *library,
                                                      const struct regul_recorder *recorder,
                                                      const struct regul_balancer *balancer)
{
    REGUL_PRESERVE_DL_ERROR;
    struct elf_object object;
    void *handle = open_wrappers(library);
    __typeof__(regul_mpi_attach) *attach = handle ? dlsym(handle, "regul_mpi_attach") : NULL;
    if (!attach || !elf_find(&object, attach)) {
        record_mpi_explain("regul was built without wrappers for %s. See docs/clusters.md.",
                           soname_of(library));
        return NULL;
    }
    const struct regul_wrapper *wrappers = attach(recorder, balancer);
    for (wrapper_count = 0; wrappers && wrappers[wrapper_count].name; wrapper_count++)
        if (recorder && !*wrappers[wrapper_count].next)
            *wrappers[wrapper_count].next = find_function(library, wrappers[wrapper_count].name);
    const char *missing = wrappers ? bind_wrappers(&object, wrappers, library) : NULL;
    if (missing) {
        record_mpi_explain("%s has no %s. regul needs MPI 3.0 or later.", soname_of(library), missing);
        free((void *)wrappers);
        return NULL;
    }
    if (library->name[0])
        (void)!dlopen(library->name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return wrappers;
}

void *mpi_library_find_wrapper(const struct regul_wrapper *wrappers, const struct elf_object *library,
                               const char *name)
{
    const struct regul_wrapper *listed = find_listed(wrappers, name);
    return listed && listed->function && find_function(library, name) ? listed->function : NULL;
}
