/* Common code for the wrappers of the runtimes' entry points. See fold/share.h for what it means to serve a
 * call. */
#pragma once

#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/serve.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/loader/loader.h"

/* Declares and begins an exported function. */
#define WRAPPER(type, name, ...)                                                                             \
    EXPORT type name(__VA_ARGS__);                                                                           \
    type name(__VA_ARGS__)

/* The same for one of the HOOKED_ENTRIES, which is not exported. */
#define HOOKED_WRAPPER(type, name, ...)                                                                      \
    type name(__VA_ARGS__);                                                                                  \
    type name(__VA_ARGS__)

/* A runtime's own version of a wrapped function. */
#define REAL(runtime, name) ((__typeof__(name) *)(runtime)->entries[ENTRY_##name])

/* The runtime whose hook has led to the wrapper that is about to run, or NULL. */
extern _Thread_local struct runtime *routed_runtime;

/* Returns routed_runtime and clears it. Every wrapper must do so, and only once. */
static inline struct runtime *wrapper_take_route(void)
{
    struct runtime *routed = routed_runtime;
    if (routed)
        routed_runtime = NULL;
    return routed;
}

/* The runtime that a call is meant for, or NULL if none defines the function. */
static inline struct runtime *wrapper_runtime(enum entry entry)
{
    struct runtime *routed = wrapper_take_route();
    return routed ? routed : loader_definer(entry);
}

/* The same for a call that starts a region with that code. */
static inline struct runtime *wrapper_runtime_for(const void *code, enum entry entry)
{
    struct runtime *routed = wrapper_take_route();
    return routed ? routed : loader_runtime(code, entry);
}

struct share *wrapper_share_slowly(const struct runtime *runtime);

/* The share that a call of that runtime concerns, or NULL if regul serves none there. */
static inline struct share *wrapper_share(const struct runtime *runtime)
{
    struct share *share = self.share;
    return !share || (share->runtime == runtime && !share->joined) ? share : wrapper_share_slowly(runtime);
}

/* The team of one that serves calls outside any region when no runtime is loaded. */
struct share *wrapper_serial_share(void);

/* Begins a wrapper. If regul does not serve the caller, it returns the result of the runtime's own function.
 * Otherwise it sets "share" and "runtime", and the wrapper goes on. If the condition is false, the share goes
 * home and the runtime takes the call after all. */
#define SERVE_IF(condition, name, ...)                                                                       \
    struct runtime *runtime = wrapper_runtime(ENTRY_##name);                                                 \
    SERVE_FOR_RUNTIME(condition, name, __VA_ARGS__)

/* The same once "runtime" is set. */
#define SERVE_FOR_RUNTIME(condition, name, ...)                                                              \
    struct share *share = wrapper_share(runtime);                                                            \
    if (!share && !runtime)                                                                                  \
        share = wrapper_serial_share();                                                                      \
    if (!share || (!(condition) && runtime && home_join(share, #name)))                                      \
    return REAL(runtime, name)(__VA_ARGS__)

#define SERVE(name, ...) SERVE_IF(true, name, __VA_ARGS__)

bool wrapper_serves_nested(const struct runtime *runtime, int size);

/* Whether regul itself runs a region that the caller starts, as a team of one. Otherwise the runtime can. The
 * size is the one asked for, or 0. */
static inline bool wrapper_serves_region(const struct runtime *runtime, int size)
{
    return !runtime || (self.share && wrapper_serves_nested(runtime, size));
}

/* Call it with 1 and -1 around a region that the runtime runs without regul. The share may be NULL. */
static inline void wrapper_count_real_level(struct share *share, const struct runtime *runtime, int change)
{
    if (share && share->runtime == runtime)
        share->real_levels += change;
}

/* A nested team of one that outlives the call that starts it. */
void wrapper_push_share(void);
void wrapper_pop_share(void);
