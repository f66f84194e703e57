#include "daemon/sched/programs.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/sched/load.h"
#include "daemon/supervisor/process.h"
#include "libregul/base/message.h"

#define MOST_PACKETS_A_TICK 1000
#define MOST_PACKETS_AT_ONCE 64
#define WINDOW_NS REGUL_SECOND

/* An honest program on a crowded machine gets only part of the time that it claims. */
#define LEAST_HONEST_USE 0.25
#define ASLEEP_BELOW_CORES 0.05

static void drop(struct program *program)
{
    for (int i = 0; i < board.program_count; i++)
        if (board.programs[i] == program)
            board.programs[i] = board.programs[--board.program_count];
    program->user->programs--;
    board.estimated_cpu_ns += program->cores * TICK_NS / 2;
    board_close(program->fd);
    if (program->process_fd >= 0)
        close(program->process_fd);
    free(program->regions);
    free(program);
}

/* A process's CPU time vouches for one claim only. */
static void dismiss_earlier_connections(pid_t pid)
{
    for (int i = 0; i < board.program_count && pid > 0; i++)
        if (board.programs[i]->pid == pid) {
            shutdown(board.programs[i]->fd, SHUT_RDWR);
            board.programs[i]->claim = (struct regul_claim){0};
            board.programs[i]->packets = 0;
            board_watch(board.programs[i]->fd, &board.programs[i]->source, EPOLLIN);
        }
}

static bool admit(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    struct user *user = board_user(board.system ? peer.uid : geteuid());
    if (!user || user->programs >= MAX_PROGRAMS_A_USER || board.program_count >= MAX_PROGRAMS)
        return false;
    struct program *program = calloc(1, sizeof *program);
    if (!program || !board_watch(fd, &program->source, EPOLLIN)) {
        free(program);
        return false;
    }
    dismiss_earlier_connections(peer.pid);
    *program = (struct program){.source = SOURCE_PROGRAM,
                                .fd = fd,
                                .process_fd = process_open(peer.pid),
                                .pid = peer.pid,
                                .user = user,
                                .trust = 1};
    struct process_status status;
    if (process_read(program->process_fd, &status)) {
        memcpy(program->name, status.name, sizeof program->name);
        regul_printable(program->name);
        program->cpu_ns = status.cpu_ns;
        load_disown(status.cpu_ns, regul_clock_ns(CLOCK_BOOTTIME) - status.started_ns);
    }
    user->programs++;
    board.programs[board.program_count++] = program;
    return true;
}

bool programs_accept(int listener_fd)
{
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    if (!admit(fd)) {
        board.refused_programs++;
        close(fd);
    }
    return true;
}

/* With no room left, a region takes the place of the one with the least time. */
static void note_region(struct program *program, const struct regul_link_region *figures)
{
    struct region news = {.figures = *figures};
    snprintf(news.object, sizeof news.object, "%s", figures->object);
    news.figures.object = NULL;
    struct region *least = NULL;
    for (int i = 0; i < program->region_count; i++) {
        struct region *region = &program->regions[i];
        if (region->figures.offset == figures->offset && region->figures.team == figures->team &&
            strcmp(region->object, news.object) == 0) {
            *region = news;
            return;
        }
        if (!least || region->figures.time_ns < least->figures.time_ns)
            least = region;
    }
    if (program->region_count < MAX_REGIONS) {
        struct region *larger = reallocarray(program->regions, program->region_count + 1, sizeof news);
        if (larger) {
            program->regions = larger;
            larger[program->region_count++] = news;
        }
    } else if (least && least->figures.time_ns < figures->time_ns) {
        *least = news;
    }
}

static void note_claim(struct program *program, struct regul_claim claim)
{
    claim.cores = MIN(claim.cores, CPUMAP_MAX);
    claim.wanted_cores = MIN(MAX(claim.wanted_cores, claim.cores), CPUMAP_MAX);
    claim.full_cores = MIN(MAX(claim.full_cores, claim.wanted_cores), CPUMAP_MAX);
    claim.memory_bound = claim.memory_bound && !claim.serial;
    if (claim.serial)
        claim.cores = claim.wanted_cores = 1;
    program->claim = claim;
}

/* Frames of a type that a later release added are passed over. */
static bool understand(struct program *program, const char *packet, size_t size)
{
    struct regul_claim claim;
    struct regul_link_region region;
    int type = regul_frame_type(packet, size);
    if (type == REGUL_FRAME_CLAIM) {
        if (regul_decode(packet, size, &regul_claim_layout, &claim) < 0)
            return false;
        note_claim(program, claim);
    } else if (type == REGUL_FRAME_REGION) {
        if (regul_decode(packet, size, &regul_region_layout, &region) < 0)
            return false;
        note_region(program, &region);
    }
    return type >= 0;
}

void programs_read(struct program *program)
{
    char packet[REGUL_PACKET_BYTES];
    for (int i = 0; i < MOST_PACKETS_AT_ONCE; i++) {
        ssize_t size = recv(program->fd, packet, sizeof packet, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size <= 0 || !understand(program, packet, size)) {
            board.refused_programs += size > 0;
            drop(program);
            return;
        }
        program->packets++;
    }
    if (program->packets >= MOST_PACKETS_A_TICK)
        board_watch(program->fd, NULL, 0);
}

void programs_offer(struct program *program, const struct regul_offer *offer)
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

/* A program that was mostly serial is not doubted, so that its next region reclaims at once. */
static void judge_window(struct program *program)
{
    double cpu_ns = (double)program->window.cpu_ns;
    program->asleep = cpu_ns < ASLEEP_BELOW_CORES * program->window.time_ns;
    program->trust = 1;
    if (2 * program->window.parallel_ns > program->window.time_ns)
        program->trust =
            program->asleep ? 0 : MIN(cpu_ns / (LEAST_HONEST_USE * program->window.claimed_ns), 1);
    memset(&program->window, 0, sizeof program->window);
}

int64_t programs_tick(void)
{
    int64_t total_ns = 0;
    for (int i = board.program_count - 1; i >= 0; i--) {
        struct program *program = board.programs[i];
        if (program->packets >= MOST_PACKETS_A_TICK)
            board_watch(program->fd, &program->source, EPOLLIN);
        program->packets = 0;
        struct process_status status;
        if (program->process_fd < 0 && program->pid == 0)
            continue; /* it lies outside the daemon's pid namespace */
        /* A child that inherited the socket keeps it open after the program's death. */
        if (!process_read(program->process_fd, &status) || (status.state == 'Z' && status.threads <= 1)) {
            drop(program);
            continue;
        }
        total_ns += status.cpu_ns - program->cpu_ns;
        program->window.cpu_ns += status.cpu_ns - program->cpu_ns;
        program->asleep = program->asleep && status.cpu_ns - program->cpu_ns < TICK_NS / 4;
        program->cpu_ns = status.cpu_ns;
        if (program->window.time_ns >= WINDOW_NS)
            judge_window(program);
    }
    return total_ns;
}

struct regul_claim programs_believed_claim(const struct program *program)
{
    struct regul_claim claim = program->claim;
    if (!board.config.check_claims)
        return claim;
    int most = claim.serial ? !program->asleep : (int)ceil(program->trust * claim.wanted_cores);
    if (!program->asleep)
        most = MAX(most, 1);
    claim.cores = MIN(claim.cores, most);
    claim.wanted_cores = MIN(claim.wanted_cores, most);
    claim.memory_bound = claim.memory_bound && most > 0;
    return claim;
}
