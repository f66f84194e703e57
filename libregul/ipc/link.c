#include "libregul/ipc/link.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libregul/base/descriptor.h"
#include "libregul/base/util.h"
#include "libregul/ipc/sockets.h"

#define RETRY_NS (250 * REGUL_MS)
#define MAX_PACKETS_PER_POLL 512
#define MAX_WAIT_NS (200 * REGUL_US)
#define MAX_CORES 65535
#define MAX_USAGE_NS (INT64_MAX / 4)

#define T struct regul_claim
REGUL_LAYOUT(regul_claim_layout, REGUL_FRAME_CLAIM, T, REGUL_NUMBER(1, T, cores, 1, MAX_CORES),
             REGUL_NUMBER(2, T, wanted_cores, 0, MAX_CORES), REGUL_NUMBER(3, T, full_cores, 0, MAX_CORES),
             REGUL_NUMBER(4, T, speedup, 0, MAX_CORES), REGUL_FLAG(5, T, serial),
             REGUL_FLAG(6, T, memory_bound), REGUL_NUMBER(7, T, slowdown, 0, 1000), REGUL_BLOCK(8, T, curve),
             REGUL_FLAG(9, T, predicted), REGUL_FLAG(10, T, asleep));
#undef T

#define T struct regul_link_region
REGUL_LAYOUT(regul_region_layout, REGUL_FRAME_REGION, T, REGUL_TEXT(1, T, object, PATH_MAX),
             REGUL_NUMBER(2, T, offset, INT64_MIN, INT64_MAX), REGUL_AMOUNT(3, T, calls),
             REGUL_AMOUNT(4, T, time_ns), REGUL_NUMBER(5, T, speedup, 0, MAX_CORES),
             REGUL_NUMBER(6, T, team, 0, MAX_CORES), REGUL_NUMBER(7, T, cores, 0, MAX_CORES),
             REGUL_NUMBER(8, T, way, 0, 255), REGUL_NUMBER(9, T, reason, 0, 255),
             REGUL_FLAG(10, T, predicted));
#undef T

#define T struct regul_link_usage
REGUL_LAYOUT(regul_link_usage_layout, REGUL_FRAME_PROGRAM_USAGE, T,
             REGUL_NUMBER(1, T, saved_ns, -MAX_USAGE_NS, MAX_USAGE_NS),
             REGUL_NUMBER(2, T, uncompared_ns, 0, MAX_USAGE_NS),
             REGUL_NUMBER(3, T, freed_ns, 0, MAX_USAGE_NS));
#undef T

#define T struct regul_offer
REGUL_LAYOUT(regul_offer_layout, REGUL_FRAME_OFFER, T, REGUL_NUMBER(1, T, waiting, 0, INT_MAX),
             REGUL_NUMBER(2, T, granted_cores, 0, MAX_CORES),
             REGUL_NUMBER(3, T, max_slowdown_percent, -1, 1000000),
             REGUL_NUMBER(4, T, jobs_running, 0, INT_MAX), REGUL_BLOCK(5, T, cpus));
#undef T

static struct {
    bool located, within_job;
    struct regul_address addresses[2];
    int64_t next_try_ns;
    struct regul_descriptor socket; /* its fd is 0 while there is no connection */
    struct regul_claim claim;
    bool claim_unsent;
    struct regul_offer offer;
} state = {.offer.max_slowdown_percent = -1};

/* Every call preserves errno, and disables cancellation, since socket calls are cancellation points. */
struct saved_state {
    int error, cancel;
};

static struct saved_state enter(void)
{
    struct saved_state saved = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel);
    return saved;
}

static void leave(struct saved_state saved)
{
    pthread_setcancelstate(saved.cancel, NULL);
    errno = saved.error;
}

/* The environment is read once, because another thread may be changing it later. */
static void locate_daemons(void)
{
    const char *named = secure_getenv(REGUL_SOCKET_VARIABLE);
    const char *job = secure_getenv(REGUL_JOB_VARIABLE);
    if (named && *named) {
        snprintf(state.addresses[0].path, sizeof state.addresses[0].path, "%s", named);
    } else if (job && *job) {
        state.within_job = true;
    } else {
        regul_daemon_address(&state.addresses[0], true, REGUL_PROGRAM_SOCKET);
        regul_daemon_address(&state.addresses[1], false, REGUL_PROGRAM_SOCKET);
    }
    state.located = true;
}

static void drop_connection(void)
{
    state.socket = (struct regul_descriptor){0};
    state.offer = (struct regul_offer){.max_slowdown_percent = -1};
}

/* The program may have closed the descriptor, and its number may now be one of the program's files. */
static bool is_connected(void)
{
    bool held = regul_descriptor_held(&state.socket);
    if (!held)
        drop_connection();
    return held;
}

static void hang_up(void)
{
    close(state.socket.fd);
    drop_connection();
}

static void try_connecting(void)
{
    int fd = -1;
    for (size_t i = 0; i < REGUL_COUNT(state.addresses) && fd < 0; i++)
        fd = regul_connect_daemon(&state.addresses[i], SOCK_SEQPACKET);
    if (regul_descriptor_keep(&state.socket, fd))
        state.claim_unsent = state.claim.cores > 0;
}

static void send_claim(void)
{
    if (state.claim_unsent)
        state.claim_unsent = regul_send_packet(state.socket.fd, &regul_claim_layout, &state.claim) < 0;
}

static void read_offers(void)
{
    char packet[REGUL_PACKET_BYTES];
    for (int i = 0; i < MAX_PACKETS_PER_POLL; i++) {
        ssize_t size = recv(state.socket.fd, packet, sizeof packet, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size <= 0) {
            hang_up();
            return;
        }
        struct regul_offer offer;
        if (regul_decode(packet, size, &regul_offer_layout, &offer) == 0) {
            state.offer = offer;
            state.offer.connected = true;
        }
    }
}

void regul_link_poll(int64_t now_ns, struct regul_offer *offer)
{
    struct saved_state saved = enter();
    if (!state.located)
        locate_daemons();
    if (!is_connected() && now_ns >= state.next_try_ns) {
        state.next_try_ns = now_ns + RETRY_NS;
        if (regul_descriptor_may_keep())
            try_connecting();
    }
    if (state.socket.fd) {
        send_claim();
        read_offers();
    }
    *offer = state.offer;
    offer->awaited = state.socket.fd && !state.offer.connected;
    if (state.within_job)
        offer->granted_cores = 1;
    leave(saved);
}

/* The workers that the caller is about to wake would take the CPU from a daemon that is not real-time, and
 * leave the job running until the next tick. The daemon's next offer shows that it has acted. */
static void wait_for_daemon(void)
{
    int64_t until_ns = regul_now_ns() + MAX_WAIT_NS;
    while (poll(&(struct pollfd){state.socket.fd, POLLIN, 0}, 1, 0) == 0 && regul_now_ns() < until_ns)
        continue;
}

void regul_link_claim(const struct regul_claim *claim)
{
    struct saved_state saved = enter();
    bool reclaims = claim->cores - claim->asleep > state.claim.cores - state.claim.asleep &&
                    state.offer.waiting && state.offer.jobs_running;
    if (reclaims && is_connected())
        read_offers();
    state.claim = *claim;
    state.claim_unsent = true;
    if (is_connected())
        send_claim();
    if (reclaims && state.offer.jobs_running && !state.claim_unsent)
        wait_for_daemon();
    leave(saved);
}

void regul_link_report(const struct regul_link_region *region)
{
    struct saved_state saved = enter();
    if (is_connected())
        regul_send_packet(state.socket.fd, &regul_region_layout, region);
    leave(saved);
}

bool regul_link_send_usage(const struct regul_link_usage *usage)
{
    struct saved_state saved = enter();
    bool sent = is_connected() && regul_send_packet(state.socket.fd, &regul_link_usage_layout, usage) == 0;
    leave(saved);
    return sent;
}

void regul_link_forget(void)
{
    struct saved_state saved = enter();
    if (is_connected())
        hang_up();
    state.claim = (struct regul_claim){0};
    state.claim_unsent = false;
    state.next_try_ns = 0;
    leave(saved);
}
