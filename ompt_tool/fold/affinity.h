/* Imposes a CPU mask on a thread, and remembers the thread's own: the one that the user, the runtime or the
 * program gave it. A thread whose mask somebody else has since changed is left with that mask. Nothing here
 * changes errno. */
#pragma once

#include "ompt_tool/fold/thread_table.h"

/* Rises whenever a thread's own mask may have changed, or a thread has joined or left a team. */
extern atomic_uint affinity_epoch;

/* The process's cpuset, or empty while it is unknown. Only the monitor writes it. */
extern cpu_set_t affinity_cpuset;

/* The kernel remembers a mask that was set, and keeps the thread within it when the cpuset changes. So this
 * gives the new cpuset to each thread that would have got it without regul. */
void affinity_follow_cpuset(const cpu_set_t *cpuset);

/* These return false if the kernel refuses. No mask is imposed once regul has stood down. */
bool affinity_read_own(struct thread_entry *entry, cpu_set_t *own);
bool affinity_impose(struct thread_entry *entry, const cpu_set_t *mask);

void affinity_restore(struct thread_entry *entry);
void affinity_restore_all(void);

/* Gives the thread its own mask until the matching resume, whatever is imposed meanwhile. */
void affinity_suspend(struct thread_entry *entry);
void affinity_resume(struct thread_entry *entry);

/* Gives the caller the entry's own mask. It takes no lock and changes no memory, so a child of vfork may call
 * it. */
void affinity_restore_in_child(const struct thread_entry *entry);

/* The system call sched_getaffinity, but with the thread's own mask in place of one that is imposed. The
 * entry is that of the thread, or NULL. */
long affinity_read_for_program(struct thread_entry *entry, pid_t tid, size_t size, void *mask);

/* Call these around a call by which the program sets the thread's mask, which then becomes its own. The entry
 * may be NULL. */
void affinity_begin_call(struct thread_entry *entry);
void affinity_end_set(struct thread_entry *entry, bool succeeded);
