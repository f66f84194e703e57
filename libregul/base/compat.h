/* Lets the sources build with GCC 8, glibc 2.28 and Linux 4.18's headers. The Makefile includes it before
 * every C file. The replacements are used with newer systems too, so that all builds run the same code. */
#pragma once

#include <features.h>

/* Since glibc 2.38, strtol and scanf would be versions that older ones lack, and that differ only in reading
 * binary numbers. */
// NOLINTBEGIN(bugprone-reserved-identifier)
#undef __GLIBC_USE_C2X_STRTOL
#define __GLIBC_USE_C2X_STRTOL 0
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C23_STRTOL 0
// NOLINTEND(bugprone-reserved-identifier)

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Since Linux 5.1, a new system call has the same number on every architecture. A caller must expect
 * ENOSYS. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif

/* GCC has this attribute since version 11. GNU ld keeps a section whose bounds are referred to without it. */
#if !__has_attribute(retain)
#define retain used
#endif

#define gettid() ((pid_t)syscall(SYS_gettid))
#define tgkill(process, thread, signal) ((int)syscall(SYS_tgkill, process, thread, signal))

/* Visits the caller's open descriptors from first upwards. The visitor may close them. Both functions are
 * async-signal-safe. */
void regul_each_descriptor(int first, void (*visit)(int fd, void *context), void *context);
void regul_close_from(int first);
#define closefrom(first) regul_close_from(first)
