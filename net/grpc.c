#include "net/grpc.h"

enum grpc_status {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
};

bool grpc_is_content_type(const char *content_type)
{
    static const char grpc[] = "application/grpc";
    if (!content_type || g_ascii_strncasecmp(content_type, grpc, strlen(grpc)) != 0)
        return false;
    const char next = content_type[strlen(grpc)];
    return next == '\0' || next == '+' || next == ';';
}

const char *grpc_frame_push(struct grpc_frame *frame, struct bytes *piece)
{
    struct cursor cursor = cursor_over(*piece);
    for (; frame->prefix_seen < GRPC_PREFIX_SIZE && cursor.left > 0; frame->prefix_seen++) {
        const uint8_t byte = cursor_u8(&cursor);
        if (frame->prefix_seen > 0)
            frame->size = frame->size << 8 | byte;
        else if (byte <= 1)
            frame->compressed = byte;
        else
            return "the gRPC message's compressed flag is neither 0 nor 1";
    }
    if (cursor.left > frame->size - frame->size_seen)
        return "the gRPC call holds more than one message";
    frame->size_seen += (uint32_t)cursor.left;
    *piece = cursor_bytes(&cursor, cursor.left);
    return NULL;
}

bool grpc_frame_is_whole(const struct grpc_frame *frame)
{
    return frame->prefix_seen == GRPC_PREFIX_SIZE && frame->size_seen == frame->size;
}

void grpc_frame_append(GString *out, struct bytes message)
{
    const uint32_t size = GUINT32_TO_BE((uint32_t)message.size);
    put_u8(out, 0);
    put_bytes(out, &size, sizeof size);
    put_bytes(out, message.at, message.size);
}

unsigned grpc_status_for(unsigned http_status)
{
    static const struct {
        unsigned http;
        enum grpc_status grpc;
    } statuses[] = {
        { 200, GRPC_OK },
        { 400, GRPC_INVALID_ARGUMENT },
        { 401, GRPC_UNAUTHENTICATED },
        { 403, GRPC_PERMISSION_DENIED },
        { 404, GRPC_UNIMPLEMENTED },
        { 405, GRPC_UNIMPLEMENTED },
        { 408, GRPC_DEADLINE_EXCEEDED },
        { 413, GRPC_RESOURCE_EXHAUSTED },
        { 415, GRPC_UNIMPLEMENTED },
        { 429, GRPC_UNAVAILABLE },
        { 431, GRPC_RESOURCE_EXHAUSTED },
        { 503, GRPC_UNAVAILABLE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (statuses[i].http == http_status)
            return statuses[i].grpc;
    return GRPC_INTERNAL;
}

char *grpc_escape(const char *text)
{
    /* HTTP/2 forbids space at either end of a value. */
    return g_strstrip(g_uri_escape_string(text, " !\"#$&'()*+,/:;<=>?@[]", false));
}
