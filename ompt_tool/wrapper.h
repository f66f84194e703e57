/* What all the wrappers share. */
#ifndef REGUL_WRAPPER_H
#define REGUL_WRAPPER_H

#include "ompt_tool/loader.h"
#include "ompt_tool/team.h"

/* Declares and begins an exported function. */
#define WRAPPER(type, name, ...)                                                                             \
    EXPORT type name(__VA_ARGS__);                                                                           \
    type name(__VA_ARGS__)

/* The team of one that serves calls outside any region when no runtime is loaded. */
struct share *wrapper_lone_share(void);

/* Passes the call to the runtime and returns, unless regul serves it. It then leaves "share" set. */
#define SERVE(name, ...)                                                                                     \
    struct share *share = self.share;                                                                        \
    if (!share) {                                                                                            \
        __typeof__(name) *target = TARGET(name);                                                             \
        if (target)                                                                                          \
            return target(__VA_ARGS__);                                                                      \
        share = wrapper_lone_share();                                                                        \
    }                                                                                                        \
    (void)share

/* A nested team of one that outlives the call that starts it. */
void wrapper_push_share(void);
void wrapper_pop_share(void);

#endif
