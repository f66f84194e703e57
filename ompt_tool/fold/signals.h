/* Runs the program's signal handlers as if no share were carried. A handler has the thread-local data and the
 * stack of the thread that the signal was sent to, and that thread's share is paused meanwhile. Garbage
 * collectors that stop the world rely on both. From the first carried call on, the kernel calls regul's
 * handler in place of each of the program's. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Wraps the handlers that are installed now. With traps, SIGSYS is handled whatever the program's action
 * is. Returns false if a sandbox refuses, and no share may then be carried. */
bool signals_wrap_handlers(bool with_traps);

/* Whether regul uses this signal itself. The kernel must then never have the program's action,
 * however briefly: another thread may be trapped at any moment. */
bool signals_is_trap(int number);

/* These do what sigaction and signal do, show the program its own handlers, and keep new ones wrapped. flags
 * are those that set would give to sigaction. */
int signals_set_action(__typeof__(sigaction) *set, int number, const struct sigaction *action,
                       struct sigaction *old);
sighandler_t signals_set_handler(sighandler_t (*set)(int, sighandler_t), int flags, int number,
                                 sighandler_t handler);

/* The same for the system call, whose arguments and result it has. */
long signals_set_kernel_action(const long *arguments);

/* Call it when no share will be carried again. The handlers that are wrapped then run with no further system
 * call, and new ones are not wrapped. */
void signals_stop_wrapping(void);

void signals_after_fork(void);
