#include "daemon/clients.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/handlers.h"
#include "daemon/sched/config.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define MAX_CLIENTS_PER_USER 256
#define MAX_BYTES_PER_USER (2 * (size_t)REGUL_MAX_REQUEST_BYTES)
#define MAX_BYTES (8 * MAX_BYTES_PER_USER)

struct client {
    int fd;
    bool has_request;
    enum progress progress;
    size_t sent;
    int64_t deadline_ns;
    struct exchange exchange;
};

static struct client *clients[MAX_CLIENTS];
static int count;
int64_t clients_refused;

static void free_client(struct client *client)
{
    close(client->fd);
    if (client->exchange.passed_fd >= 0)
        close(client->exchange.passed_fd);
    free((void *)client->exchange.caller.groups.data);
    free(client->exchange.request.data);
    free(client->exchange.reply.data);
    free(client);
}

/* Tells the client why, unless part of another frame has already been sent. Always returns false. */
static bool refuse(const struct client *client, const char *why)
{
    static int64_t logged_at_ns;
    clients_refused++;
    if (regul_now_ns() - logged_at_ns > REGUL_SECOND) {
        logged_at_ns = regul_now_ns();
        regul_message("refused user %u: %s", (unsigned)client->exchange.caller.uid, why);
    }
    if (!client->sent)
        regul_send_packet(client->fd, &regul_done_layout, &(struct regul_done){.failed = true, .text = why});
    return false;
}

static void extend_deadline(struct client *client)
{
    client->deadline_ns = regul_now_ns() + config.request_timeout_ns;
}

static bool read_credentials(int fd, struct caller *caller)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    *caller = (struct caller){.uid = peer.uid, .gid = peer.gid, .pid = peer.pid};
    size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0)
        return true;
    char *groups = errno == ERANGE ? malloc(size + 1) : NULL;
    caller->groups = (struct regul_bytes){groups, size};
    return groups && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0;
}

static bool admit(struct client *client)
{
    if (!read_credentials(client->fd, &client->exchange.caller))
        return refuse(client, "the daemon cannot tell who you are.");
    uid_t uid = client->exchange.caller.uid;
    if (!config.system && uid != geteuid())
        return refuse(client, "this daemon belongs to another user.");
    int own = 0;
    for (int i = 0; i < count; i++)
        own += clients[i]->exchange.caller.uid == uid;
    if (own >= MAX_CLIENTS_PER_USER || count >= MAX_CLIENTS)
        return refuse(client,
                      "too many connections: the limit is 256 a user and 4096 in all. Try again later.");
    return true;
}

bool clients_accept(int listener_fd)
{
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED;
    struct client *client = malloc(sizeof *client);
    if (!client) {
        close(fd);
        return false;
    }
    *client = (struct client){.fd = fd, .exchange.passed_fd = -1};
    extend_deadline(client);
    if (admit(client))
        clients[count++] = client;
    else
        free_client(client);
    return true;
}

/* Small exchanges are exempt, because the limit on connections already bounds their total. */
static bool within_memory_limits(const struct client *client)
{
    const struct exchange *exchange = &client->exchange;
    if (exchange->request.capacity + exchange->reply.capacity <= 2 * (size_t)REPLY_PIECE_BYTES)
        return true;
    size_t own = 0, all = 0;
    for (int i = 0; i < count; i++) {
        const struct exchange *other = clients[i] ? &clients[i]->exchange : NULL;
        size_t bytes = other ? other->request.capacity + other->reply.capacity : 0;
        all += bytes;
        own += other && other->caller.uid == exchange->caller.uid ? bytes : 0;
    }
    return (own <= MAX_BYTES_PER_USER && all <= MAX_BYTES) ||
           refuse(client, "too much is under way at once: the limit is 128 MiB a user. Try again later.");
}

/* The buffer grows with the bytes that arrive, so that a header alone cannot reserve much memory. */
static bool read_request(struct client *client)
{
    struct buffer *request = &client->exchange.request;
    for (;;) {
        int64_t size =
            request->size < REGUL_HEADER_BYTES ? REGUL_HEADER_BYTES : regul_frame_size(request->data);
        if (size == -EPROTONOSUPPORT)
            return refuse(client,
                          "the daemon speaks another version of the protocol. Restart it after an upgrade.");
        if (size < 0)
            return refuse(client, "the request is malformed; see docs/protocol.md.");
        if (size > REGUL_MAX_REQUEST_BYTES)
            return refuse(client, "the request is larger than the limit of 64 MiB. Send it in parts.");
        client->has_request = request->size == (size_t)size;
        if (client->has_request)
            return true;
        if (!buffer_reserve(request, MIN((size_t)size, 2 * request->size + REPLY_PIECE_BYTES)) ||
            !within_memory_limits(client))
            return false;
        ssize_t got = recv(client->fd, request->data + request->size, request->capacity - request->size, 0);
        if (got <= 0)
            return got < 0 && errno == EAGAIN;
        request->size += got;
    }
}

static bool write_reply(struct client *client)
{
    struct exchange *exchange = &client->exchange;
    struct iovec piece = {exchange->reply.data + client->sent, exchange->reply.size - client->sent};
    struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.room = {0}};
    if (exchange->passed_fd >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &exchange->passed_fd, sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(client->fd, &message, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    if (exchange->passed_fd >= 0)
        close(exchange->passed_fd);
    exchange->passed_fd = -1;
    client->sent += sent;
    if (client->sent == exchange->reply.size)
        client->sent = exchange->reply.size = 0;
    return true;
}

/* Returns false when the connection is over. */
static bool serve(struct client *client, int events)
{
    struct exchange *exchange = &client->exchange;
    if (!client->has_request && events && !read_request(client))
        return false;
    if (client->has_request && (events & (POLLHUP | POLLERR)))
        return false;
    if (client->has_request && !exchange->reply.size && client->progress == PROGRESS_MORE) {
        bool changed = false;
        client->progress = handle_request(exchange, &changed);
        extend_deadline(client);
        if (changed)
            clients_wake_waiting();
        if (exchange->out_of_memory || !within_memory_limits(client))
            return false;
    }
    if (exchange->reply.size && !write_reply(client))
        return false;
    /* A client with pending events does not time out: the daemon itself may have caused the delay. */
    bool awaiting_client = !client->has_request || exchange->reply.size;
    if (awaiting_client && !events && regul_now_ns() > client->deadline_ns)
        return refuse(client, "the client was slower than the daemon's request-timeout. Try again.");
    return exchange->reply.size || client->progress != PROGRESS_DONE;
}

int clients_prepare(struct pollfd polled[static MAX_CLIENTS], int64_t *wait_ns)
{
    int64_t now_ns = regul_now_ns();
    for (int i = 0; i < count; i++) {
        const struct client *client = clients[i];
        short events = !client->has_request ? POLLIN : client->exchange.reply.size ? POLLOUT : 0;
        polled[i] = (struct pollfd){.fd = client->fd, .events = events};
        if (events)
            *wait_ns = MIN(*wait_ns, MAX(client->deadline_ns - now_ns, 0));
        else if (client->progress == PROGRESS_MORE)
            *wait_ns = 0;
    }
    return count;
}

/* After a slow request, that user's next ones wait for the next round, so that others are not held up. */
void clients_serve(const struct pollfd *polled)
{
    const int64_t costly_ns = 5 * REGUL_MS;
    int64_t costly_uid = -1;
    for (int i = 0; i < count; i++) {
        int64_t began_ns = regul_now_ns(), uid = clients[i]->exchange.caller.uid;
        if (uid == costly_uid)
            continue;
        if (!serve(clients[i], polled[i].revents)) {
            free_client(clients[i]);
            clients[i] = NULL;
        }
        if (regul_now_ns() - began_ns > costly_ns)
            costly_uid = uid;
    }
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (clients[i])
            clients[kept++] = clients[i];
    count = kept;
}

void clients_wake_waiting(void)
{
    for (int i = 0; i < count; i++)
        if (clients[i] && clients[i]->progress == PROGRESS_WAITING)
            clients[i]->progress = PROGRESS_MORE;
}
