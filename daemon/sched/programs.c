#include "daemon/sched/programs.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/sched/config.h"
#include "daemon/sched/cpumap.h"
#include "daemon/sched/load.h"
#include "libregul/base/message.h"
#include "libregul/ipc/protocol.h"
#include "libregul/sys/pid.h"

#define MAX_PROGRAMS_PER_USER 1024
#define MAX_REGIONS 64
#define MAX_PACKETS_PER_TICK 1000
#define MAX_PACKETS_AT_ONCE 64
#define WINDOW_NS REGUL_SECOND

/* A claim stands if the program uses this much of it. On a busy machine even an honest one gets only part. */
#define MIN_HONEST_USE 0.25
#define ASLEEP_BELOW_CORES 0.05

struct program_table program_table;

static int64_t departed_cpu_ns; /* an estimate for the programs that have gone since the last tick */

void programs_hand_over_usage(struct program *program)
{
    if (!config.private)
        unsaved_usage_take(&program->user->unsaved, program->name, &program->usage);
}

static void remove_program(struct program *program)
{
    programs_hand_over_usage(program);
    for (int i = 0; i < program_table.count; i++)
        if (program_table.items[i] == program)
            program_table.items[i] = program_table.items[--program_table.count];
    program->user->programs--;
    departed_cpu_ns += program->cores * TICK_NS / 2;
    state_close_watched(program->fd);
    if (program->process_fd >= 0)
        close(program->process_fd);
    free(program->regions);
    free(program);
}

/* A process may have one connection, or the same CPU time would justify several claims. */
static void close_earlier_connections(pid_t pid)
{
    for (int i = 0; i < program_table.count && pid > 0; i++)
        if (program_table.items[i]->pid == pid) {
            shutdown(program_table.items[i]->fd, SHUT_RDWR);
            program_table.items[i]->claim = (struct regul_claim){0};
            program_table.items[i]->packets = 0;
            state_watch(program_table.items[i]->fd, &program_table.items[i]->source);
        }
}

static bool add_program(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    struct user *user = users_get(config.system ? peer.uid : geteuid());
    if (!user || user->programs >= MAX_PROGRAMS_PER_USER || program_table.count >= MAX_PROGRAMS)
        return false;
    struct program *program = calloc(1, sizeof *program);
    if (!program || !state_watch(fd, &program->source)) {
        free(program);
        return false;
    }
    close_earlier_connections(peer.pid);
    *program = (struct program){.source = SOURCE_PROGRAM,
                                .fd = fd,
                                .process_fd = regul_pid_open(peer.pid),
                                .pid = peer.pid,
                                .user = user,
                                .trust = 1,
                                .usage.runs = 1};
    struct regul_pid_status status;
    if (regul_pid_read(program->process_fd, &status)) {
        memcpy(program->name, status.name, sizeof program->name);
        regul_printable(program->name);
        program->cpu_ns = status.cpu_ns;
        load_exclude_process(status.cpu_ns, regul_clock_ns(CLOCK_BOOTTIME) - status.started_ns);
    }
    user->programs++;
    program_table.items[program_table.count++] = program;
    return true;
}

bool programs_accept(int listener_fd)
{
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    if (!add_program(fd)) {
        program_table.refused++;
        close(fd);
    }
    return true;
}

/* When the table is full, a new region replaces the one with the least time, if it has more. */
static void store_region(struct program *program, const struct regul_link_region *figures)
{
    struct reported_region fresh = {.figures = *figures};
    snprintf(fresh.object, sizeof fresh.object, "%s", figures->object);
    fresh.figures.object = NULL;
    struct reported_region *least = NULL;
    for (int i = 0; i < program->region_count; i++) {
        struct reported_region *region = &program->regions[i];
        if (region->figures.offset == figures->offset && region->figures.team == figures->team &&
            strcmp(region->object, fresh.object) == 0) {
            *region = fresh;
            return;
        }
        if (!least || region->figures.time_ns < least->figures.time_ns)
            least = region;
    }
    if (program->region_count < MAX_REGIONS) {
        struct reported_region *larger =
            reallocarray(program->regions, program->region_count + 1, sizeof fresh);
        if (larger) {
            program->regions = larger;
            larger[program->region_count++] = fresh;
        }
    } else if (least && least->figures.time_ns < figures->time_ns) {
        *least = fresh;
    }
}

static void store_claim(struct program *program, struct regul_claim claim)
{
    claim.cores = MIN(claim.cores, CPUMAP_MAX);
    claim.wanted_cores = MIN(MAX(claim.wanted_cores, claim.cores), CPUMAP_MAX);
    claim.full_cores = MIN(MAX(claim.full_cores, claim.wanted_cores), CPUMAP_MAX);
    claim.memory_bound = claim.memory_bound && !claim.serial;
    if (claim.serial)
        claim.cores = claim.wanted_cores = !claim.asleep;
    program->claim = claim;
}

static void add_usage(struct program *program, const struct regul_link_usage *usage)
{
    program->usage.seconds[REGUL_USAGE_SAVED] += (double)usage->saved_ns / REGUL_SECOND;
    program->usage.seconds[REGUL_USAGE_UNCOMPARED] += (double)usage->uncompared_ns / REGUL_SECOND;
    program->usage.seconds[REGUL_USAGE_FREED] += (double)usage->freed_ns / REGUL_SECOND;
}

/* Returns false if the packet is malformed. Unknown frame types are ignored: a later release may add some. */
static bool handle_packet(struct program *program, const char *packet, size_t size)
{
    struct regul_claim claim;
    struct regul_link_region region;
    struct regul_link_usage usage;
    int type = regul_frame_type(packet, size);
    if (regul_decode(packet, size, &regul_claim_layout, &claim) == 0)
        store_claim(program, claim);
    else if (regul_decode(packet, size, &regul_region_layout, &region) == 0)
        store_region(program, &region);
    else if (regul_decode(packet, size, &regul_link_usage_layout, &usage) == 0)
        add_usage(program, &usage);
    else
        return type >= 0 && type != REGUL_FRAME_CLAIM && type != REGUL_FRAME_REGION;
    return true;
}

void programs_read(struct program *program)
{
    char packet[REGUL_PACKET_BYTES];
    for (int i = 0; i < MAX_PACKETS_AT_ONCE; i++) {
        ssize_t size = recv(program->fd, packet, sizeof packet, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size <= 0 || !handle_packet(program, packet, size)) {
            program_table.refused += size > 0;
            remove_program(program);
            return;
        }
        program->packets++;
    }
    if (program->packets >= MAX_PACKETS_PER_TICK)
        state_watch(program->fd, NULL); /* until the next tick */
}

void programs_send_offer(struct program *program, const struct regul_offer *offer)
{
    const struct regul_offer *last = &program->offer;
    if (last->connected && last->waiting == offer->waiting && last->granted_cores == offer->granted_cores &&
        last->max_slowdown_percent == offer->max_slowdown_percent &&
        last->jobs_running == offer->jobs_running && CPU_EQUAL(&last->cpus, &offer->cpus))
        return;
    if (regul_send_packet(program->fd, &regul_offer_layout, offer) == 0) {
        program->offer = *offer;
        program->offer.connected = true;
    }
}

/* A program that was mostly serial keeps full trust, so that its next region gets its cores back at once. */
static void update_trust(struct program *program)
{
    double cpu_ns = (double)program->window.cpu_ns;
    program->asleep = cpu_ns < ASLEEP_BELOW_CORES * program->window.time_ns;
    program->trust = 1;
    if (2 * program->window.parallel_ns > program->window.time_ns)
        program->trust = program->asleep ? 0 : MIN(cpu_ns / (MIN_HONEST_USE * program->window.claimed_ns), 1);
    memset(&program->window, 0, sizeof program->window);
}

int64_t programs_tick(void)
{
    int64_t total_ns = 0;
    for (int i = program_table.count - 1; i >= 0; i--) {
        struct program *program = program_table.items[i];
        if (program->packets >= MAX_PACKETS_PER_TICK)
            state_watch(program->fd, &program->source);
        program->packets = 0;
        struct regul_pid_status status;
        if (program->process_fd < 0 && program->pid == 0)
            continue; /* it lies outside the daemon's pid namespace */
        /* A child that inherited the socket keeps it open after the program's death. */
        if (!regul_pid_read(program->process_fd, &status) || regul_pid_has_ended(&status)) {
            remove_program(program);
            continue;
        }
        total_ns += status.cpu_ns - program->cpu_ns;
        program->window.cpu_ns += status.cpu_ns - program->cpu_ns;
        program->asleep = program->asleep && status.cpu_ns - program->cpu_ns < TICK_NS / 4;
        program->cpu_ns = status.cpu_ns;
        if (program->window.time_ns >= WINDOW_NS)
            update_trust(program);
    }
    total_ns += departed_cpu_ns;
    departed_cpu_ns = 0;
    return total_ns;
}

struct regul_claim programs_checked_claim(const struct program *program)
{
    struct regul_claim claim = program->claim;
    if (!config.check_claims)
        return claim;
    int most = claim.serial ? !program->asleep : (int)ceil(program->trust * claim.wanted_cores);
    if (!program->asleep)
        most = MAX(most, 1);
    claim.cores = MIN(claim.cores, most);
    claim.wanted_cores = MIN(claim.wanted_cores, most);
    claim.memory_bound = claim.memory_bound && most > 0;
    return claim;
}
