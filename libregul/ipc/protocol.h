/* The frames that regul's processes exchange, as docs/protocol.md describes them. A layout maps a struct to
 * tagged fields. A reader skips tags that it does not know and takes a missing field as zero, so fields
 * can be added within a version. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define REGUL_PROTOCOL_VERSION 1
#define REGUL_HEADER_BYTES 8

/* The largest frame on a program's or a supervisor's socket. */
#define REGUL_PACKET_BYTES 4608

/* The sockets' names in a daemon's runtime folder. */
#define REGUL_PROGRAM_SOCKET "programs.sock"
#define REGUL_QUEUE_SOCKET "queue.sock"

/* These numbers are the protocol: add to them, and never change one. */
enum regul_frame_type {
    REGUL_FRAME_CLAIM = 1,
    REGUL_FRAME_REGION = 2,
    REGUL_FRAME_OFFER = 3,
    REGUL_FRAME_PROGRAM_USAGE = 4,

    REGUL_FRAME_LAUNCH = 16,
    REGUL_FRAME_ORDER = 17,
    REGUL_FRAME_RECORD = 18,

    REGUL_FRAME_SUBMIT = 32,
    REGUL_FRAME_REQUEST = 33,
    REGUL_FRAME_DONE = 34,
    REGUL_FRAME_JOB = 35,
    REGUL_FRAME_MACHINE = 36,
    REGUL_FRAME_PROGRAM = 37,
    REGUL_FRAME_USAGE = 38,
};

/* Bytes that this struct does not own. After decoding they point into the frame. */
struct regul_bytes {
    const char *data;
    size_t size;
};

enum regul_field_kind {
    REGUL_FIELD_BOOL,
    REGUL_FIELD_INT,
    REGUL_FIELD_INT64,
    REGUL_FIELD_FLOAT,
    REGUL_FIELD_DOUBLE,
    REGUL_FIELD_TEXT,    /* const char *, never NULL after decoding */
    REGUL_FIELD_BYTES,   /* struct regul_bytes */
    REGUL_FIELD_STRINGS, /* struct regul_bytes: strings, each ended by a zero */
    REGUL_FIELD_BLOCK,   /* an array within the struct */
};

struct regul_field {
    uint16_t tag;
    enum regul_field_kind kind;
    size_t offset;
    int64_t least, most; /* the range of a number's value, or of any other field's size */
};

struct regul_layout {
    enum regul_frame_type type;
    size_t size;
    const struct regul_field *fields;
    size_t count;
};

/* clang-format off */
#define REGUL_NUMBER(tag, type, member, least, most) {tag, _Generic(((type *)0)->member, \
    bool: REGUL_FIELD_BOOL, int: REGUL_FIELD_INT, int64_t: REGUL_FIELD_INT64, uint64_t: REGUL_FIELD_INT64, \
    float: REGUL_FIELD_FLOAT, double: REGUL_FIELD_DOUBLE), offsetof(type, member), least, most}
#define REGUL_FLAG(tag, type, member) REGUL_NUMBER(tag, type, member, 0, 1)
#define REGUL_AMOUNT(tag, type, member) REGUL_NUMBER(tag, type, member, 0, INT64_MAX / 4)
#define REGUL_TEXT(tag, type, member, most) {tag, REGUL_FIELD_TEXT, offsetof(type, member), 0, most}
#define REGUL_BYTES(tag, type, member, most) {tag, REGUL_FIELD_BYTES, offsetof(type, member), 0, most}
#define REGUL_STRINGS(tag, type, member, most) {tag, REGUL_FIELD_STRINGS, offsetof(type, member), 0, most}
#define REGUL_BLOCK(tag, type, member) \
    {tag, REGUL_FIELD_BLOCK, offsetof(type, member), 0, sizeof(((type *)0)->member)}
#define REGUL_LAYOUT(name, frame_type, type, ...) \
    static const struct regul_field name##_fields[] = {__VA_ARGS__}; \
    const struct regul_layout name = \
        {frame_type, sizeof(type), name##_fields, sizeof name##_fields / sizeof name##_fields[0]}
/* clang-format on */

/* Returns the frame's size, and writes the frame if that is within capacity. A number beyond its field's
 * range is sent as the nearest one within. */
size_t regul_encode(void *frame, size_t capacity, const struct regul_layout *layout, const void *value);

/* Reads a header of REGUL_HEADER_BYTES. Returns the whole frame's size, -EPROTONOSUPPORT for another version,
 * or -EBADMSG. */
int64_t regul_frame_size(const void *header);

/* Returns the type of a frame of exactly this size, or an error as above. */
int regul_frame_type(const void *frame, size_t size);

/* Fills in value. The frame may be untrusted input. Returns 0, -ENOMSG for a frame of another type, -ERANGE
 * for a field beyond its limits, or an error as above. */
int regul_decode(const void *frame, size_t size, const struct regul_layout *layout, void *value);

/* Sends one frame as a packet, without blocking or raising a signal. Returns 0 or -errno. */
int regul_send_packet(int fd, const struct regul_layout *layout, const void *value);

/* Steps through a field of strings: pass NULL for the first. Returns NULL after the last. */
const char *regul_next_string(struct regul_bytes strings, const char *previous);
