/* The regulated programs that are connected: reads their claims, checks those against their CPU time, and
 * sends them offers. Everything here needs the state lock, and only the scheduler thread changes it. */
#pragma once

#include "daemon/sched/state.h"
#include "daemon/sched/users.h"
#include "libregul/ipc/link.h"

#define MAX_PROGRAMS 4096

struct reported_region {
    struct regul_link_region figures; /* figures.object is NULL */
    char object[256];
};

struct program {
    enum source source;
    int fd, process_fd;
    pid_t pid; /* 0 if it is outside the daemon's pid namespace */
    struct user *user;
    char name[64];
    struct regul_claim claim; /* all zero before the first */
    struct regul_offer offer; /* the last that was sent */
    int packets;              /* received since the last tick */
    int cores;                /* as the policy last decided */
    cpu_set_t cpus;           /* likewise, by index in host_cpus */

    int64_t cpu_ns; /* at the last tick */
    struct {
        int64_t time_ns, parallel_ns, claimed_ns, cpu_ns;
    } window;     /* sums over about a second, for checking its claims */
    double trust; /* the fraction of its claim that is accepted */
    bool asleep;

    struct regul_usage usage; /* since programs_hand_over_usage */

    struct reported_region *regions; /* only for 'regul top' */
    int region_count;
};

extern struct program_table {
    struct program *items[MAX_PROGRAMS];
    int count;
    int64_t refused; /* connections that were malformed or beyond a limit */
} program_table;

/* Returns false if accepting failed for lack of descriptors or memory. */
bool programs_accept(int listener_fd);

/* Reads the packets that have arrived. Frees the program if it has hung up or sent a malformed one. */
void programs_read(struct program *program);

/* Sends an offer unless it equals the last. If the socket is full, a later call sends it. */
void programs_send_offer(struct program *program, const struct regul_offer *offer);

/* Measures the programs' CPU time, checks their claims, and frees those that have died. Returns the CPU time
 * that programs have used since the last call. */
int64_t programs_tick(void);

/* Moves a program's usage to its user's. Either thread may call it. */
void programs_hand_over_usage(struct program *program);

/* Returns a program's claim, reduced if it has been using far less CPU time than it claimed. */
struct regul_claim programs_checked_claim(const struct program *program);
