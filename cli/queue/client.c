#include "cli/queue/client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/queue/connect.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"

#define MAX_ATTEMPTS 8
#define TIMEOUT_MS 60000
#define QUIET_TIMEOUT_MS 3000

static bool fail(struct reply *reply, const char *text)
{
    reply->done = (struct regul_done){.failed = true, .text = text};
    return false;
}

static bool wait_ready(int fd, short events, int timeout_ms)
{
    int ready;
    while ((ready = poll(&(struct pollfd){fd, events, 0}, 1, timeout_ms)) < 0 && errno == EINTR)
        continue;
    return ready > 0;
}

/* Errors are ignored: a daemon that refuses a request stops reading it, but its reply can still be read. */
static void send_all(int fd, struct regul_bytes frame)
{
    while (frame.size && wait_ready(fd, POLLOUT, TIMEOUT_MS)) {
        ssize_t sent = send(fd, frame.data, frame.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return;
        frame = (struct regul_bytes){frame.data + MAX(sent, 0), frame.size - MAX(sent, 0)};
    }
}

/* Reads until the daemon closes the connection. Returns false on a timeout. */
static bool receive_all(int fd, int timeout_ms, FILE *stream, int *passed_fd)
{
    while (wait_ready(fd, POLLIN, timeout_ms)) {
        char buffer[1 << 16];
        union {
            struct cmsghdr header;
            char space[CMSG_SPACE(sizeof(int))];
        } control;
        struct msghdr message = {.msg_iov = &(struct iovec){buffer, sizeof buffer},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t got = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return true;
        if (got < 0)
            continue;
        fwrite(buffer, 1, got, stream);
        if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(passed_fd, CMSG_DATA(&control.header), sizeof(int));
    }
    return false;
}

struct regul_bytes reply_next(const struct reply *reply, size_t *offset)
{
    size_t left = reply->frames.size - *offset;
    int64_t size = left < REGUL_HEADER_BYTES ? 0 : regul_frame_size(reply->frames.data + *offset);
    if (size <= 0 || (size_t)size > left)
        return (struct regul_bytes){0};
    *offset += size;
    return (struct regul_bytes){reply->frames.data + *offset - size, size};
}

bool reply_next_job(const struct reply *reply, size_t *offset, struct regul_job *job)
{
    for (struct regul_bytes frame; (frame = reply_next(reply, offset)).size;)
        if (regul_decode(frame.data, frame.size, &regul_job_layout, job) == 0)
            return true;
    return false;
}

void reply_free(struct reply *reply)
{
    free((void *)reply->frames.data);
    if (reply->fd >= 0)
        close(reply->fd);
    *reply = (struct reply){.fd = -1, .done.text = ""};
}

/* Decodes the final frame. Returns false if the reply is incomplete. */
static bool decode_done(struct reply *reply)
{
    size_t offset = 0;
    for (struct regul_bytes frame; (frame = reply_next(reply, &offset)).size;)
        if (regul_decode(frame.data, frame.size, &regul_done_layout, &reply->done) == 0) {
            reply->frames.size = offset - frame.size;
            return true;
        }
    return false;
}

/* timeout_ms is the longest wait for more of the reply, or -1 for no limit. */
static bool exchange(struct regul_bytes request, enum connect_mode mode, int timeout_ms, struct reply *reply)
{
    /* A request with no timeout, such as 'regul wait', survives any number of daemon restarts. */
    for (int attempt = 0; attempt < MAX_ATTEMPTS || timeout_ms < 0; attempt++) {
        if (attempt)
            usleep(100000);
        const char *problem = NULL;
        int fd = client_connect(mode, &problem);
        reply->absent = fd < 0 && !problem;
        if (fd < 0)
            return fail(reply,
                        problem ? problem : "no daemon is running. 'regul submit' or 'reguld' starts one.");
        char *frames = NULL;
        FILE *stream = open_memstream(&frames, &reply->frames.size);
        if (!stream)
            return fail(reply, "out of memory.");
        send_all(fd, request);
        bool hung_up = receive_all(fd, timeout_ms, stream, &reply->fd);
        close(fd);
        fclose(stream);
        reply->frames.data = frames;
        if (decode_done(reply))
            return !reply->done.failed;
        reply_free(reply);
        if (!hung_up)
            return fail(
                reply,
                "the daemon does not answer. Is it stopped? Check 'regul jobs' before you repeat this.");
    }
    return fail(reply,
                "the daemon keeps hanging up. See its log, and check 'regul jobs' before you repeat this.");
}

static bool make_call(const struct regul_layout *layout, const void *value, enum connect_mode mode,
                      int timeout_ms, struct reply *reply)
{
    *reply = (struct reply){.fd = -1, .done.text = ""};
    size_t size = regul_encode(NULL, 0, layout, value);
    char *frame = malloc(size);
    if (!frame)
        return fail(reply, "out of memory.");
    regul_encode(frame, size, layout, value);
    bool answered = exchange((struct regul_bytes){frame, size}, mode, timeout_ms, reply);
    free(frame);
    return answered;
}

static bool print_message(const struct reply *reply)
{
    if (*reply->done.text)
        regul_message("%s", reply->done.text);
    return !reply->done.failed;
}

bool client_submit(const struct regul_submit *submit, struct reply *reply)
{
    make_call(&regul_submit_layout, submit, CONNECT_OR_START, TIMEOUT_MS, reply);
    return print_message(reply);
}

bool client_send(const struct regul_request *request, struct reply *reply)
{
    int verb = request->verb;
    make_call(&regul_request_layout, request, verb == REGUL_DRAIN ? CONNECT_OR_START : CONNECT_OR_RESUME,
              verb == REGUL_WAIT || verb == REGUL_DRAIN ? -1 : TIMEOUT_MS, reply);
    if (reply->absent && request->ids.size)
        fail(reply, "you have no jobs. 'regul submit -- COMMAND' adds one.");
    else if (reply->absent)
        reply->done = (struct regul_done){.text = ""};
    return print_message(reply);
}

bool client_ask(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply)
{
    return client_send(&(struct regul_request){.verb = verb, .ids = ids ? *ids : (struct regul_bytes){0}},
                       reply);
}

bool client_ask_quietly(enum regul_verb verb, const struct regul_bytes *ids, struct reply *reply)
{
    struct regul_request request = {.verb = verb, .ids = ids ? *ids : (struct regul_bytes){0}};
    return make_call(&regul_request_layout, &request, CONNECT_ONLY, QUIET_TIMEOUT_MS, reply);
}
