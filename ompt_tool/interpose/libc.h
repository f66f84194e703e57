/* Redirects the functions of libc whose effect depends on the calling kernel thread, for every object in the
 * process. A carried share goes home before it calls one, and a pinned thread sees and passes on its own
 * mask. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Returns whether it succeeded. Call it once, under the dynamic loader's lock. */
bool libc_redirect(void);

/* regul's version of a function. It calls libc's through the pointer, since regul's own reference may be
 * bound to another interposer, which would call the detour again. */
struct detour {
    const char *name;
    void *function;
    void **real;
};

/* Declares the pointer real_NAME, and begins the function detour_NAME. */
#define DETOUR(type, name, ...)                                                                              \
    static type (*real_##name)(__VA_ARGS__);                                                                 \
    static type detour_##name(__VA_ARGS__)
#define DETOUR_ENTRY(name)                                                                                   \
    {                                                                                                        \
#name, detour_##name, (void **)&real_##name                                                          \
    }

/* Each list ends with an entry that has no name. */
extern const struct detour libc_thread_detours[], libc_affinity_detours[], libc_own_mask_detours[],
    libc_signal_detours[], libc_resource_detours[];

/* The system calls behind the affinity detours, with their arguments and results. */
long libc_get_affinity(const long *arguments);
long libc_set_affinity(const long *arguments);

/* Makes the system call execve or execveat with the caller's own mask. */
long libc_execute(long number, const long *arguments);

/* These two let a child of vfork tell a mask that it has set from one that regul had imposed on its parent.
 */
void libc_before_vfork(void);
void libc_note_mask_set(void);

/* Call it before the program makes the system call prctl or seccomp. */
void libc_before_restricting(long number, const long *arguments);

/* The same for sched_setattr. */
void libc_before_sched_setattr(pid_t tid);
