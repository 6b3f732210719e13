/* The protobuf wire format, for the passes that run before protobuf-c sees a message. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/bytes.h"

enum {
    WIRE_LENGTH_SIZE = 5, /* a padded varint, so that it can be filled in afterwards */
};

struct wire_field {
    uint32_t number;
    ProtobufCWireType type;
    struct bytes value; /* without tag and length */
};

/* False at the end, and on damage, which also fails the cursor. */
static inline bool wire_next(struct cursor *in, struct wire_field *field)
{
    if (in->left == 0)
        return false;
    const uint64_t tag = cursor_varint(in);
    *field = (struct wire_field){ .number = (uint32_t)(tag >> 3), .type = tag & 7 };
    if (field->type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        struct cursor ahead = *in;
        cursor_varint(&ahead);
        field->value = cursor_bytes(in, ahead.failed ? UINT64_MAX : in->left - ahead.left);
    } else if (field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
        field->value = cursor_bytes(in, cursor_varint(in));
    } else if (field->type == PROTOBUF_C_WIRE_TYPE_64BIT) {
        field->value = cursor_bytes(in, sizeof(uint64_t));
    } else if (field->type == PROTOBUF_C_WIRE_TYPE_32BIT) {
        field->value = cursor_bytes(in, sizeof(uint32_t));
    } else {
        cursor_fail(in);
    }
    if (field->number == 0 || tag > UINT32_MAX)
        cursor_fail(in);
    return !in->failed;
}

static inline void wire_put_tag(GString *out, uint32_t number, ProtobufCWireType type)
{
    put_varint(out, (uint64_t)number << 3 | type);
}

/* Starts a field whose length is not yet known. Pass the result to wire_close(). */
static inline size_t wire_open(GString *out, uint32_t number)
{
    wire_put_tag(out, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    put_space(out, WIRE_LENGTH_SIZE);
    return out->len;
}

static inline void wire_close(GString *out, size_t start)
{
    size_t length = out->len - start;
    for (size_t at = start - WIRE_LENGTH_SIZE; at < start; at++, length >>= 7)
        out->str[at] = (char)((length & 0x7f) | (at + 1 < start ? 0x80 : 0));
}

/* Appends the content of a string. A NUL would end protobuf-c's copy early and hide the rest, so it
 * becomes 0xFF, which is also invalid there. */
static inline void wire_put_text(GString *out, const void *text, size_t size)
{
    put_bytes(out, text, size);
    char *end = out->str + out->len;
    for (char *nul = end - size; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
        *nul = (char)0xFF;
}

static inline void wire_put_message(GString *out, const ProtobufCMessage *message)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    protobuf_c_message_pack(message, (uint8_t *)put_space(out, size));
}
