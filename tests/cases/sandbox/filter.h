/* Builds a seccomp filter from a list of system calls. */
#ifndef FILTER_H
#define FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define MAX_LISTED 32

struct filter {
    struct sock_filter code[2 * MAX_LISTED + 2];
    struct sock_fprog program;
};

/* The list ends with -1. */
static inline void make_filter(struct filter *filter, const int *calls, unsigned if_listed,
                               unsigned otherwise)
{
    struct sock_filter *at = filter->code;
    *at++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
    for (; *calls >= 0; calls++) {
        *at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        *at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    }
    *at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    filter->program = (struct sock_fprog){at - filter->code, filter->code};
}

#endif
