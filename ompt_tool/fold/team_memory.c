#include "ompt_tool/fold/team_memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "ompt_tool/process/process.h"

/* Each size is more than twice what libgomp 16 needs. */
#define TEAM_BYTES 4096
#define BYTES_PER_THREAD 512
#define ALIGNMENT 64

static _Thread_local struct team_memory *_Atomic enabled;

static void *take_reserved(size_t alignment, size_t size)
{
    struct team_memory *memory = enabled ? atomic_exchange(&enabled, NULL) : NULL;
    if (!memory || size > memory->size || alignment > ALIGNMENT)
        return NULL;
    void *block = memory->block;
    *memory = (struct team_memory){0};
    return block;
}

static void *redirected_malloc(size_t size)
{
    void *block = take_reserved(1, size);
    return block ? block : malloc(size);
}

static void *redirected_memalign(size_t alignment, size_t size)
{
    void *block = take_reserved(alignment, size);
    return block ? block : memalign(alignment, size);
}

static int redirected_posix_memalign(void **result, size_t alignment, size_t size)
{
    void *block = take_reserved(alignment, size);
    if (!block)
        return posix_memalign(result, alignment, size);
    *result = block;
    return 0;
}

/* Returns false if the runtime uses another allocator than regul does. It has built a team by now, so the
 * functions that it needs for one are bound. */
static bool redirect_allocations(const struct elf_object *object)
{
    const struct {
        const char *name;
        void *usual, *replacement;
    } functions[] = {{"malloc", malloc, redirected_malloc},
                     {"memalign", memalign, redirected_memalign},
                     {"aligned_alloc", aligned_alloc, redirected_memalign},
                     {"posix_memalign", posix_memalign, redirected_posix_memalign}};
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        for (size_t i = 0; i < REGUL_COUNT(functions); i++)
            if (strcmp(reference->name, functions[i].name) == 0 && !elf_contains(object, *reference->slot) &&
                (*reference->slot != functions[i].usual ||
                 !elf_rebind(object, reference->slot, functions[i].replacement)))
                return false;
    }
    return true;
}

bool team_memory_reserve(struct team_memory *memory, struct runtime *runtime, int pool_size)
{
    size_t size = TEAM_BYTES + (size_t)pool_size * BYTES_PER_THREAD;
    if (runtime->kind == REGUL_LIBOMP || memory->size >= size) /* libomp shrinks a team in place */
        return true;
    int saved_errno = errno;
    pthread_mutex_lock(&process_lock);
    if (!runtime->allocations_checked)
        runtime->allocations_redirected = redirect_allocations(&runtime->object);
    runtime->allocations_checked = true;
    pthread_mutex_unlock(&process_lock);
    free(memory->block);
    memory->block = runtime->allocations_redirected ? aligned_alloc(ALIGNMENT, size) : NULL;
    memory->size = memory->block ? size : 0;
    errno = saved_errno;
    return memory->block;
}

void team_memory_enable(struct team_memory *memory)
{
    enabled = memory;
}

void team_memory_disable(void)
{
    enabled = NULL;
}
