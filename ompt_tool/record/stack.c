#include "ompt_tool/record/stack.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "libregul/base/dl_error.h"
#include "libregul/base/private_library.h"
#include "libregul/base/util.h"
#include "ompt_tool/loader/loader.h"

#define MAX_CALLS 200
#define SEARCHED_BYTES 1024    /* below a frame, for its return address */
#define MAX_STACKS_PER_KEY 256 /* cached stacks with the same depth and hint */
#define MAX_KEYS (1 << 20)

#define UNWINDER(X) X(_Unwind_Backtrace) X(_Unwind_GetIP) X(_Unwind_GetCFA) X(_Unwind_GetRegionStart)

static struct {
    UNWINDER(REGUL_FUNCTION_FIELD)
} functions;
static bool have_unwinder;

/* Call paths leave out the functions of these system libraries. */
static const char *const hidden_objects[] = {"libc.so*",    "ld-linux*",  "libgomp*",  "libomp.so*",
                                             "libiomp5*",   "libmpi.so*", "libmpi_*",  "libmpich*",
                                             "libmpifort*", "libmpicxx*", "wrap-lib*", "libstdc++.so*"};

struct stack_call {
    const uintptr_t *slot; /* where the return address lies, or NULL if that is unknown */
    uintptr_t address, function;
    uintptr_t top; /* of the function's frame */
    bool hidden;
};

struct record_stack {
    struct record_stack *next;
    struct record_frame last_anchor; /* with last_key, the input that gave last_node */
    struct record_key last_key;
    struct live_node *last_node;
    int count;
    struct stack_call calls[]; /* the innermost first */
};

struct unwinding {
    struct record_stack *stack;
    uintptr_t floor, ceiling, code, below;
};

void record_stack_prepare(void)
{
    REGUL_PRESERVE_DL_ERROR;
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
    UNWINDER(REGUL_FUNCTION_FIND)
    have_unwinder = found;
}

static bool is_hidden(uintptr_t function)
{
    struct elf_object object;
    if (function == getauxval(AT_ENTRY) || elf_is_regul((void *)function) ||
        !elf_find(&object, (void *)function))
        return true;
    for (size_t i = 0; i < REGUL_COUNT(hidden_objects); i++)
        if (fnmatch(hidden_objects[i], basename(object.name), 0) == 0)
            return true;
    return false;
}

__attribute__((no_sanitize_address)) static _Unwind_Reason_Code take_call(struct _Unwind_Context *context,
                                                                          void *argument)
{
    struct unwinding *unwinding = argument;
    struct record_stack *stack = unwinding->stack;
    uintptr_t pointer = functions._Unwind_GetCFA(context), address = functions._Unwind_GetIP(context);
    uintptr_t below = unwinding->below;
    unwinding->below = pointer;
    if (pointer <= unwinding->floor && !stack->count)
        return _URC_NO_REASON;
    struct stack_call *inner = stack->count ? &stack->calls[stack->count - 1] : NULL;
    if (inner)
        inner->top = pointer;
    if (!address || stack->count == MAX_CALLS || pointer >= unwinding->ceiling ||
        (inner && inner->function == unwinding->code))
        return _URC_END_OF_STACK;
    const uintptr_t *slot = (const uintptr_t *)pointer - 1;
    if (pointer <= below) /* a signal handler's own stack has ended */
        return _URC_END_OF_STACK;
    below = MAX(below, pointer - SEARCHED_BYTES);
    while ((uintptr_t)slot >= below && *slot != address)
        slot--;
    uintptr_t function = functions._Unwind_GetRegionStart(context);
    stack->calls[stack->count++] =
        (struct stack_call){(uintptr_t)slot >= below && *slot == address ? slot : NULL, address, function,
                            UINTPTR_MAX, is_hidden(function)};
    return _URC_NO_REASON;
}

/* Each return address fixes the size of the next frame, so the places are checked from the inside out. */
__attribute__((no_sanitize_address)) static bool is_current(const struct record_stack *stack)
{
    for (const struct stack_call *call = stack->calls; call < stack->calls + stack->count; call++)
        if (*call->slot != call->address)
            return false;
    return true;
}

/* Returns how many of the innermost calls belong to a PMPI tool, given the first that is not hidden. A tool
 * defines MPI's functions itself, and may make calls of its own at the start and the end. If it is part of
 * the program, only such a function marks where it ends. In a library, a tail call may have removed that too.
 */
static int calls_in_tool(const struct record_stack *stack, int first, const char *mpi_name)
{
    const char *const names[] = {mpi_name, "MPI_Init", "MPI_Init_thread", "MPI_Finalize"};
    struct elf_object object;
    if (!elf_find(&object, (void *)stack->calls[first].function))
        return 0;
    int end = first;
    while (end < stack->count && elf_contains(&object, (void *)stack->calls[end].function))
        end++;
    bool tool = false;
    for (size_t i = 0; i < REGUL_COUNT(names); i++) {
        uintptr_t entry = (uintptr_t)elf_lookup(&object, names[i], elf_hash(names[i]));
        tool |= entry != 0;
        for (int at = first; entry && at < end; at++)
            if (stack->calls[at].function == entry)
                return at + 1;
    }
    return tool && object.name[0] && end < stack->count ? end : 0;
}

static void hide_tools(struct record_stack *stack, const char *mpi_name)
{
    for (int i = 0, end = 0; i < stack->count; i++) {
        if (!stack->calls[i].hidden && i >= end && !(end = calls_in_tool(stack, i, mpi_name)))
            return;
        stack->calls[i].hidden = true;
    }
}

/* The result is valid until the thread next unwinds. */
static struct record_stack *unwind(struct record_thread *thread, uintptr_t floor, bool *cacheable)
{
    if (!thread->unwind_buffer)
        thread->unwind_buffer =
            record_scratch(sizeof(struct record_stack) + MAX_CALLS * sizeof(struct stack_call));
    struct record_stack *stack = thread->unwind_buffer;
    if (!stack)
        return NULL;
    *stack = (struct record_stack){0};
    const struct record_frame *base_frame = thread->base_frame;
    struct unwinding unwinding = {stack, floor, base_frame ? base_frame->stack_pointer : UINTPTR_MAX,
                                  base_frame ? (uintptr_t)base_frame->code : UINTPTR_MAX, 0};
    if (have_unwinder)
        functions._Unwind_Backtrace(take_call, &unwinding);
    else
        record_note("Call paths lack the functions on the stack, since libgcc_s.so.1 is missing.");
    if (stack->count == MAX_CALLS)
        record_note("Some call paths lack their outer functions: a stack is more than 200 calls deep.");
    for (int i = 0; i < stack->count; i++)
        *cacheable &= stack->calls[i].slot != NULL;
    return stack;
}

__attribute__((noinline)) static struct record_stack *find_stack(struct record_thread *thread,
                                                                 const void *hint, const char *mpi_name)
{
    uintptr_t floor = (uintptr_t)__builtin_frame_address(0);
    uintptr_t context =
        (thread->base_frame ? (uintptr_t)thread->base_frame->code : 0) ^ (uintptr_t)loader_generation << 48;
    struct regul_map_key key = {floor, (uintptr_t)hint, context};
    struct record_stack *first = regul_map_get_pointer(&thread->stacks, key);
    int count = 0;
    for (struct record_stack *stack = first; stack; stack = stack->next, count++)
        if (is_current(stack))
            return stack;
    bool cacheable = count < MAX_STACKS_PER_KEY && (first || thread->stacks.count < MAX_KEYS);
    struct record_stack *stack = unwind(thread, floor, &cacheable);
    if (stack && mpi_name)
        hide_tools(stack, mpi_name);
    size_t size = stack ? sizeof *stack + stack->count * sizeof *stack->calls : 0;
    struct record_stack *kept =
        stack && cacheable && regul_map_reserve(&thread->stacks) ? record_scratch(size) : NULL;
    if (!kept)
        return stack;
    memcpy(kept, stack, size);
    kept->next = first;
    regul_map_set(&thread->stacks, key, (uintptr_t)kept);
    return kept;
}

/* Returns how many of the innermost calls were made within the anchor's frame. For a phase, those are the
 * calls that were not on the stack when it began. */
static int calls_within(const struct record_stack *stack, const struct record_frame *anchor)
{
    int count = stack->count;
    if (anchor->stack) {
        for (int other = anchor->stack->count; count && other; other--) {
            const struct stack_call *now = &stack->calls[count - 1], *then = &anchor->stack->calls[other - 1];
            if (now->function != then->function)
                break;
            count--;
            if (now->address != then->address)
                break;
        }
    } else if (anchor->node->instrumented) {
        while (count && stack->calls[count - 1].top > anchor->stack_pointer)
            count--;
    }
    return count;
}

static struct live_node *descend(struct record_thread *thread, const struct record_stack *stack,
                                 struct record_key key)
{
    const struct record_frame *anchor = record_top(thread);
    struct live_node *node = anchor->node;
    int within = calls_within(stack, anchor), innermost = 0;
    while (innermost < stack->count && stack->calls[innermost].hidden)
        innermost++;
    if (key.instrumented && innermost < stack->count &&
        stack->calls[innermost].function == (uintptr_t)key.code)
        innermost++;
    for (int i = stack->count - 1; i >= innermost; i--) {
        const struct stack_call *call = &stack->calls[i];
        const void *function = (const void *)call->function;
        if (call->hidden)
            continue;
        if (i < within && !(thread->base_frame && function == thread->base_frame->code))
            node = record_child(thread, node, (struct record_key){.kind = KIND_FUNCTION, function, key.site});
        key.site = (const char *)call->address - 1;
    }
    return record_child(thread, node, key);
}

struct live_node *record_locate(struct record_thread *thread, struct record_key key, const void *hint,
                                const struct record_stack **kept)
{
    struct record_stack *stack = find_stack(thread, hint, key.kind == KIND_MPI ? key.name : NULL);
    if (!stack)
        return NULL;
    if (kept)
        *kept = stack;
    const struct record_frame *anchor = record_top(thread), *last = &stack->last_anchor;
    if (last->node != anchor->node || last->stack != anchor->stack ||
        last->stack_pointer != anchor->stack_pointer || stack->last_key.code != key.code ||
        stack->last_key.kind != key.kind) {
        stack->last_anchor = *anchor;
        stack->last_key = key;
        stack->last_node = descend(thread, stack, key);
    }
    return stack->last_node;
}
