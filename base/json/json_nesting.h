/* Tracks JSON's strings and brackets a byte at a time, without validating. That is enough to find
 * where a value ends. Zero the struct before the first byte of a value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct nesting {
    uint64_t depth;
    bool in_string;
    bool escaped;
};

static inline void nesting_step(struct nesting *nesting, uint8_t byte)
{
    if (nesting->in_string) {
        nesting->in_string = nesting->escaped || byte != '"';
        nesting->escaped = !nesting->escaped && byte == '\\';
    } else if (byte == '"') {
        nesting->in_string = true;
    } else if (byte == '{' || byte == '[') {
        nesting->depth++;
    } else if ((byte == '}' || byte == ']') && nesting->depth > 0) {
        nesting->depth--;
    }
}

static inline bool nesting_is_outside(const struct nesting *nesting)
{
    return nesting->depth == 0 && !nesting->in_string;
}
