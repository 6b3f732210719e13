/* Ids and digests are mostly random hexadecimal, which zstd stores slowly and at more than four
 * bits a digit. This takes such runs out of a stream, and leaves a skeleton that compresses to
 * little:
 *
 *     "req-9f3a07c1"  ->  skeleton "req-" FF 04, packed 9F 3A 07 C1      (a real FF becomes FF 00)
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Whether enough of the stream is hexadecimal for packing to pay. */
bool hex_is_dense(struct bytes stream);

/* Both replace what their outputs held. */
void hex_pack(struct bytes stream, GString *skeleton, GString *packed);
bool hex_unpack(struct bytes skeleton, struct bytes packed, GString *stream);

/* The same for a stream of strings that each end in their only NUL: of the first `count`, it
 * unpacks those that are `wanted`. */
MUST_CHECK bool hex_unpack_some(struct bytes skeleton, struct bytes packed, const bool *wanted,
                                size_t count, GString *stream);
