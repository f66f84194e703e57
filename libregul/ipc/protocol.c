#include "libregul/ipc/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "libregul/base/util.h"

#define MAGIC 'R'

struct header {
    uint8_t magic, version;
    uint16_t type;
    uint32_t size;
};
_Static_assert(sizeof(struct header) == REGUL_HEADER_BYTES, "the header has no padding");

struct __attribute__((packed)) field_header {
    uint16_t tag;
    uint32_t size;
};

union number {
    int64_t whole;
    double real;
};

static bool is_real(const struct regul_field *field)
{
    return field->kind == REGUL_FIELD_FLOAT || field->kind == REGUL_FIELD_DOUBLE;
}

static bool is_number(const struct regul_field *field)
{
    return field->kind <= REGUL_FIELD_DOUBLE;
}

static union number load_number(const struct regul_field *field, const void *member)
{
    switch (field->kind) {
    case REGUL_FIELD_BOOL:
        return (union number){.whole = *(const bool *)member};
    case REGUL_FIELD_INT:
        return (union number){.whole = *(const int *)member};
    case REGUL_FIELD_FLOAT:
        return (union number){.real = *(const float *)member};
    case REGUL_FIELD_DOUBLE:
        return (union number){.real = *(const double *)member};
    default:
        return (union number){.whole = *(const int64_t *)member};
    }
}

static void store_number(const struct regul_field *field, void *member, union number number)
{
    if (field->kind == REGUL_FIELD_BOOL)
        *(bool *)member = number.whole;
    else if (field->kind == REGUL_FIELD_INT)
        *(int *)member = (int)number.whole;
    else if (field->kind == REGUL_FIELD_FLOAT)
        *(float *)member = (float)number.real;
    else if (field->kind == REGUL_FIELD_DOUBLE)
        *(double *)member = number.real;
    else
        *(int64_t *)member = number.whole;
}

/* NaN becomes the least value. */
static union number clamp(const struct regul_field *field, union number number)
{
    if (!is_real(field))
        number.whole = MIN(MAX(number.whole, field->least), field->most);
    else if (!(number.real >= (double)field->least))
        number.real = (double)field->least;
    else if (number.real > (double)field->most)
        number.real = (double)field->most;
    return number;
}

/* Returns the bytes to send for a member. A member that is zero or empty has none. */
static struct regul_bytes content_of(const struct regul_field *field, const void *member, union number *room)
{
    if (is_number(field)) {
        *room = clamp(field, load_number(field, member));
        return (struct regul_bytes){(const char *)room, room->whole ? sizeof *room : 0};
    }
    if (field->kind == REGUL_FIELD_TEXT) {
        const char *text = *(const char *const *)member;
        return (struct regul_bytes){text, text && *text ? strlen(text) + 1 : 0};
    }
    if (field->kind != REGUL_FIELD_BLOCK)
        return *(const struct regul_bytes *)member;
    struct regul_bytes block = {member, field->most};
    while (block.size && !block.data[block.size - 1])
        block.size--;
    return block;
}

size_t regul_encode(void *frame, size_t capacity, const struct regul_layout *layout, const void *value)
{
    size_t size = sizeof(struct header);
    for (const struct regul_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        union number room;
        struct regul_bytes content = content_of(field, (const char *)value + field->offset, &room);
        if (!content.size)
            continue;
        struct field_header header = {field->tag, content.size};
        if (size + sizeof header + content.size <= capacity) {
            memcpy((char *)frame + size, &header, sizeof header);
            memcpy((char *)frame + size + sizeof header, content.data, content.size);
        }
        size += sizeof header + content.size;
    }
    if (size <= capacity)
        memcpy(frame, &(struct header){MAGIC, REGUL_PROTOCOL_VERSION, layout->type, size},
               sizeof(struct header));
    return size;
}

int64_t regul_frame_size(const void *header)
{
    struct header copy;
    memcpy(&copy, header, sizeof copy);
    if (copy.magic != MAGIC)
        return -EBADMSG;
    if (copy.version != REGUL_PROTOCOL_VERSION)
        return -EPROTONOSUPPORT;
    return copy.size < sizeof copy ? -EBADMSG : (int64_t)copy.size;
}

int regul_frame_type(const void *frame, size_t size)
{
    int64_t stated = size < sizeof(struct header) ? -EBADMSG : regul_frame_size(frame);
    if (stated < 0 || (size_t)stated != size)
        return stated < 0 ? (int)stated : -EBADMSG;
    struct header header;
    memcpy(&header, frame, sizeof header);
    return header.type;
}

static int decode_field(const struct regul_field *field, struct regul_bytes content, void *member)
{
    if (is_number(field)) {
        union number number = {0};
        if (content.size && content.size != sizeof number)
            return -EBADMSG;
        memcpy(&number, content.data, content.size);
        if (clamp(field, number).whole != number.whole)
            return -ERANGE;
        store_number(field, member, number);
        return 0;
    }
    if (field->kind == REGUL_FIELD_BLOCK) {
        memcpy(member, content.data, MIN(content.size, (size_t)field->most));
        return 0;
    }
    if (content.size > (size_t)field->most)
        return -ERANGE;
    if (field->kind != REGUL_FIELD_BYTES && content.size && content.data[content.size - 1])
        return -EBADMSG;
    if (field->kind == REGUL_FIELD_TEXT)
        *(const char **)member = content.size ? content.data : "";
    else
        *(struct regul_bytes *)member = content;
    return 0;
}

/* Finds the last field with this tag, or an empty one. Returns false if the fields do not fill the frame. */
static bool find_field(const char *frame, size_t size, uint16_t tag, struct regul_bytes *content)
{
    *content = (struct regul_bytes){"", 0};
    for (size_t at = sizeof(struct header); at < size;) {
        struct field_header header;
        if (size - at < sizeof header)
            return false;
        memcpy(&header, frame + at, sizeof header);
        at += sizeof header;
        if (header.size > size - at)
            return false;
        if (header.tag == tag)
            *content = (struct regul_bytes){frame + at, header.size};
        at += header.size;
    }
    return true;
}

int regul_decode(const void *frame, size_t size, const struct regul_layout *layout, void *value)
{
    memset(value, 0, layout->size);
    int type = regul_frame_type(frame, size);
    if (type != (int)layout->type)
        return type < 0 ? type : -ENOMSG;
    for (const struct regul_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        struct regul_bytes content;
        if (!find_field(frame, size, field->tag, &content))
            return -EBADMSG;
        int error = decode_field(field, content, (char *)value + field->offset);
        if (error)
            return error;
    }
    return 0;
}

int regul_send_packet(int fd, const struct regul_layout *layout, const void *value)
{
    char packet[REGUL_PACKET_BYTES];
    size_t size = regul_encode(packet, sizeof packet, layout, value);
    if (size > sizeof packet)
        return -EMSGSIZE;
    return send(fd, packet, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

const char *regul_next_string(struct regul_bytes strings, const char *previous)
{
    size_t at = previous ? (size_t)(previous - strings.data) + strlen(previous) + 1 : 0;
    return at < strings.size ? strings.data + at : NULL;
}
