/* A hook stands in for a function of any signature. It runs a callback, and then jumps to the function that
 * the callback names, with the caller's arguments and return address unchanged. */
#pragma once

struct runtime;

struct hook {
    void *(*enter)(const struct hook *hook); /* returns where the call goes on */
    const char *name;
    void *target;            /* the function that it stands in for */
    void *wrapper;           /* regul's own version of that, or NULL */
    struct runtime *runtime; /* that defines the target, or NULL */
};

/* Returns the hook's address, or NULL if all are in use. The caller holds the loader's lock. */
void *hook_create(struct hook hook);

/* Frees the hooks of a runtime that has been unloaded. The caller holds the loader's lock. */
void hook_release(const struct runtime *runtime);

/* The target of the hook at an address. Any other address is returned as it is. */
void *hook_target(void *address);
