/* Streaming decompression, in constant memory. The first bytes say whether the input is gzip, zstd
 * or neither, in which case it passes through untouched. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Takes the next piece of output, which is borrowed for the call. A failure stops the stream. */
typedef bool byte_sink(struct bytes piece, void *context, GError **error);

typedef struct inflater Inflater;

struct inflater *inflater_new(byte_sink *sink, void *context);
void inflater_free(struct inflater *inflater);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inflater, inflater_free)

/* Input may be split anywhere, and may hold several members. Corrupt data is ERROR_INPUT, and the
 * sink has then received the output before it. After a failure the inflater can only be freed. */
MUST_CHECK bool inflater_push(struct inflater *inflater, struct bytes input, GError **error);

/* Whether the input has turned out to be compressed. */
bool inflater_is_inflating(const struct inflater *inflater);

/* Input that ends inside a member is ERROR_INPUT. */
MUST_CHECK bool inflater_finish(struct inflater *inflater, GError **error);
