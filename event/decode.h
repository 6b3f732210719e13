/* Decodes one JSON object from a producer into a validated and redacted event. */
#pragma once

#include "event/event_builder.h"

enum {
    EVENT_MAX_BYTES = 16 << 20,
    EVENT_WITH_PAYLOAD_MAX_BYTES = 64 << 20,
};

/* Belongs to one thread. */
typedef struct decoder Decoder;

/* Borrows the redactor. */
struct decoder *decoder_new(struct redactor *redactor);
void decoder_free(struct decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* The event's strings last until the decoder's next call. `source` stays absent unless it was sent.
 * A refusal is ERROR_INPUT; its message names the cause and never quotes a value. */
MUST_CHECK bool decoder_decode(struct decoder *decoder, const char *json, size_t size,
                               struct event *event, GError **error);

/* The names of the unknown keys whose values the last call dropped, redacted, ending in NULL. */
const char *const *decoder_unknown_keys(const struct decoder *decoder);
