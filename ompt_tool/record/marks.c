#include "ompt_tool/record/marks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/function_name.h"
#include "libregul/base/hash.h"
#include "libregul/base/util.h"
#include "libregul/include/regul.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/record/stack.h"

#define SPARE_FRAMES 16 /* for regions and waits within the deepest function */

static bool symbol_is_excluded(const char *file, size_t size, uint32_t offset)
{
    const Elf64_Ehdr *header = (const void *)file;
    if (size < sizeof *header || header->e_shoff > size ||
        header->e_shnum * sizeof(Elf64_Shdr) > size - header->e_shoff)
        return false;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum ||
            table->sh_offset + table->sh_size > size)
            continue;
        const Elf64_Shdr *strings = &sections[table->sh_link];
        const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
        for (const Elf64_Sym *at = symbols; at < symbols + table->sh_size / sizeof *at; at++) {
            if (at->st_value != offset || ELF64_ST_TYPE(at->st_info) != STT_FUNC ||
                at->st_name >= strings->sh_size || strings->sh_offset + strings->sh_size > size)
                continue;
            char name[256];
            const char *symbol = file + strings->sh_offset + at->st_name;
            regul_function_name(symbol, name, sizeof name);
            return regul_filter_excludes(&record_part.filter, name, symbol, NULL);
        }
    }
    return false;
}

/* Rules for names are applied at once, which saves their functions' cost. Those for files need the debug
 * information, and wait until the part is finished. */
static bool look_up_exclusion(const void *function)
{
    SYSTEM_CALLS_OR_RETURN(false);
    struct live_address address = record_address(function);
    const struct live_object *object = record_at(address.object);
    int fd = object ? open(object->path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    struct stat status;
    char *file =
        fstat(fd, &status) == 0 ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (file == MAP_FAILED)
        return false;
    bool excluded = symbol_is_excluded(file, status.st_size, address.offset);
    munmap(file, status.st_size);
    return excluded;
}

/* Clang instruments the code of regions and tasks too, which has a frame already. */
static bool is_left_out(struct record_thread *thread, const void *function)
{
    enum {
        UNKNOWN,
        EXCLUDED,
        INCLUDED
    };
    if (thread->base_frame && thread->base_frame->code == function)
        return true;
    if (!record_part.filter.count)
        return false;
    struct regul_map_key key = {(uintptr_t)function, loader_generation, KIND_FUNCTION};
    uint64_t verdict = regul_map_get(&thread->cache, key);
    if (verdict == UNKNOWN && regul_map_reserve(&thread->cache)) {
        verdict = look_up_exclusion(function) ? EXCLUDED : INCLUDED;
        regul_map_set(&thread->cache, key, verdict);
    }
    return verdict == EXCLUDED;
}

static struct record_frame *enter(struct record_thread *thread, struct live_node *node)
{
    if (thread->depth + SPARE_FRAMES < RECORD_FRAMES)
        return record_enter(thread, node, regul_now_ns(), false);
    record_note("Functions and phases more than 240 deep count as their callers.");
    return NULL;
}

/* A phase may begin in one function and end in another, so a frame can end before those above it. */
static void end_innermost(struct record_thread *thread, enum live_kind kind, const void *code)
{
    int floor = thread->base_frame ? (int)(thread->base_frame - thread->frames) + 1 : 1,
        at = thread->depth - 1;
    while (at >= floor && (thread->frames[at].ended || thread->frames[at].node->kind != kind ||
                           thread->frames[at].code != code))
        at--;
    if (at < floor) {
        if (kind == KIND_PHASE)
            record_note("regul_phase_end was called with no phase open.");
        return;
    }
    for (; at < thread->depth; at++) /* longjmp skips the exits of the functions above */
        thread->frames[at].ended |= thread->frames[at].node->kind == kind;
    int depth = thread->depth;
    while (depth > floor && thread->frames[depth - 1].ended)
        depth--;
    record_leave(thread, depth, regul_now_ns(), false);
}

/* The site that an inlined function reports is that of the function around it. */
static void enter_function(struct record_thread *thread, void *function, const char *site,
                           uintptr_t stack_pointer)
{
    const struct record_frame *top = record_top(thread);
    struct record_key key = {.kind = KIND_FUNCTION, function, .instrumented = true};
    struct record_frame *frame = NULL;
    if (!thread->lost_functions && top->node->instrumented) {
        key.site = top->stack_pointer == stack_pointer ? NULL : site - 1;
        frame = enter(thread, record_child(thread, top->node, key));
    } else if (!thread->lost_functions) {
        frame = enter(thread, record_locate(thread, key, site, NULL));
    }
    if (frame) {
        frame->code = function;
        frame->stack_pointer = stack_pointer;
    } else {
        thread->lost_functions++;
    }
}

void record_function_enter(void *function, void *site)
{
    struct record_thread *thread = record_acquire();
    if (!thread)
        return;
    if (!is_left_out(thread, function))
        enter_function(thread, function, site, (uintptr_t)__builtin_dwarf_cfa());
    record_release();
}

void record_function_exit(void *function, void *site)
{
    (void)site;
    struct record_thread *thread = record_acquire_existing();
    if (!thread)
        return;
    if (!is_left_out(thread, function)) {
        if (thread->lost_functions)
            thread->lost_functions--;
        else
            end_innermost(thread, KIND_FUNCTION, function);
    }
    record_release();
}

EXPORT void regul_phase_begin(const char *name)
{
    struct record_thread *thread = record_on ? record_acquire() : NULL;
    if (!thread)
        return;
    name = name && *name ? name : "(unnamed)";
    const struct record_stack *stack = NULL;
    struct record_key key = {.kind = KIND_PHASE, (const void *)regul_hash_string(name), .name = name};
    struct record_frame *frame =
        thread->lost_phases ? NULL
                            : enter(thread, record_locate(thread, key, __builtin_return_address(0), &stack));
    if (frame)
        frame->stack = stack;
    else
        thread->lost_phases++;
    record_release();
}

EXPORT void regul_phase_end(void)
{
    struct record_thread *thread = record_on ? record_acquire_existing() : NULL;
    if (!thread)
        return;
    if (thread->lost_phases)
        thread->lost_phases--;
    else
        end_innermost(thread, KIND_PHASE, NULL);
    record_release();
}
