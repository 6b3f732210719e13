/* gRPC's layer over HTTP/2, for calls of one message each way. A message is framed thus:
 *
 *     compressed (1 byte: 0 or 1) | size (4 bytes, big-endian) | message */
#pragma once

#include "base/bytes.h"

enum {
    GRPC_PREFIX_SIZE = 5
};

/* The state of parsing a request's body. Zero it to start. */
struct grpc_frame {
    size_t prefix_seen;
    bool compressed;
    uint32_t size; /* declared; final once the whole prefix has been seen */
    uint32_t size_seen;
};

bool grpc_is_content_type(const char *content_type);

/* Takes the next piece of the body, which may be split anywhere, and strips any prefix bytes from
 * it. Returns NULL, or a description of what is wrong. */
const char *grpc_frame_push(struct grpc_frame *frame, struct bytes *piece);
bool grpc_frame_is_whole(const struct grpc_frame *frame);

/* Appends an uncompressed message with its prefix. */
void grpc_frame_append(GString *out, struct bytes message);

unsigned grpc_status_for(unsigned http_status);

/* A string as the value of grpc-message. The caller frees it. */
char *grpc_escape(const char *text);
