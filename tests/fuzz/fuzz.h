/* What fuzz targets share. A broken property aborts, through g_assert(). */
#pragma once

#include "base/bytes.h"
#include "event/redact/redact.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* One for the whole run, because compiling its patterns takes longer than an input does. */
static inline struct redactor *fuzz_redactor(void)
{
    static struct redactor *redactor;
    if (!redactor)
        redactor = redactor_new(&(struct digest_key){ { 1 } }, NULL, NULL);
    return redactor;
}

/* The next piece of an input that arrives `step` bytes at a time. */
static inline struct bytes fuzz_piece(struct cursor *input, size_t step)
{
    return cursor_bytes(input, MIN(step, input->left));
}
