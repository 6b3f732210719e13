/* The checksum on everything in the store. It finds accidents; the hash chain finds tampering. */
#pragma once

#include "base/bytes.h"

#include <xxhash.h>

/* The seed identifies where the bytes belong, so that intact bytes in the wrong place fail too. */
static inline uint64_t checksum(struct bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.at, bytes.size, seed);
}
