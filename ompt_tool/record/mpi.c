#include "ompt_tool/record/mpi.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/store/recorder.h"
#include "libregul/store/run_directory.h"
#include "ompt_tool/record/stack.h"

static _Thread_local int64_t entered_ns, returned_ns;

static int enter(const char *name, enum live_role role, const void *return_address)
{
    struct record_thread *thread = record_acquire();
    if (!thread)
        return 0;
    int depth = 0;
    if (record_top(thread)->node->kind != KIND_MPI) { /* MPI's functions call each other */
        struct record_key key = {.kind = KIND_MPI, name, .name = name, .role = role};
        struct live_node *node = record_locate(thread, key, return_address, NULL);
        entered_ns = regul_now_ns();
        returned_ns = 0;
        depth = record_enter(thread, node, entered_ns, false) ? thread->depth : 0;
    }
    record_release();
    return depth;
}

static int64_t time_of_return(void)
{
    return returned_ns ? returned_ns : (returned_ns = regul_now_ns());
}

static void leave(int depth, int64_t sent_bytes, int64_t received_bytes)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (depth <= thread->depth) {
        thread->frames[depth - 1].node->sent_bytes += sent_bytes;
        thread->frames[depth - 1].node->received_bytes += received_bytes;
        record_leave(thread, depth - 1, time_of_return(), false);
    }
    record_release();
}

static void add_event(enum live_event_type type, live_ref communicator, const struct live_message *message,
                      bool at_entry)
{
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    record_event(thread, type, communicator, at_entry ? entered_ns : time_of_return(),
                 &(union live_details){.message = *message});
    record_release();
}

static live_ref keep(enum live_type type, const void *record, size_t size)
{
    struct live_head *copy = record_allocate(size);
    if (copy)
        memcpy(copy + 1, (const struct live_head *)record + 1, size - sizeof *copy);
    return record_publish(copy, type);
}

/* Each library of wrappers is named after the soname of its MPI, which identifies the ABI. */
static const struct regul_wrapper *load(const struct elf_object *library)
{
    static struct regul_recorder recorder = {false,     NULL, enter,          leave,
                                             add_event, keep, record_process, record_note};
    char own[PATH_MAX], path[PATH_MAX];
    Dl_info info;
    REGUL_PRESERVE_DL_ERROR;
    if (!dladdr((const void *)load, &info) || !realpath(info.dli_fname, own))
        return NULL;
    *strrchr(own, '/') = '\0';
    const char *name = basename(library->name), *version = strstr(name, ".so.");
    int length = version ? (int)(version + 4 + strcspn(version + 4, ".") - name) : (int)strlen(name);
    void *handle = regul_run_path(path, "%s/regul/wrap-%.*s", own, length, name)
                       ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
                       : NULL;
    __typeof__(regul_mpi_attach) *attach = handle ? dlsym(handle, "regul_mpi_attach") : NULL;
    if (!attach) {
        regul_message(
            "MPI calls are not recorded: regul was built without wrappers for %s. See docs/clusters.md.",
            name);
        return NULL;
    }
    recorder.traced = record_part.traced;
    recorder.folder = record_part.run;
    return attach(&recorder);
}

void *record_mpi_wrapper(const struct elf_object *library, const char *name)
{
    static uintptr_t wrapped;
    static const struct regul_wrapper *wrappers;
    if (!wrapped) {
        wrapped = library->start;
        wrappers = load(library);
    }
    for (const struct regul_wrapper *at = wrapped == library->start ? wrappers : NULL; at && at->name; at++)
        if (strcmp(at->name, name) == 0)
            return at->function;
    return NULL;
}
