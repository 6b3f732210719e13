/* The lines of Squid's external_acl_type, as AuthZEN evaluations and their answers.
 *
 *   from Squid   [CHANNEL] URL METHOD LOGIN LENGTH TRANSACTION DATA...
 *   to Squid     [CHANNEL] OK log="NOTE"
 *                [CHANNEL] ERR message="REASON" log="NOTE"
 *   NOTE         aalog:request=ID&ratchet=N&rule=ID&reason=REASON
 *
 * Squid writes the note in its access log, as %ea. A URL is never a number, so a leading number is
 * the channel of `concurrency`. The transaction makes each line unique, so that Squid can neither
 * cache an answer nor share it between requests, whatever its options say. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"
#include "base/text.h"

/* Without each #, Squid would leave a space in a login as it is, and not escape % in a URL. */
#define SQUID_FORMAT "%#>ru %#>rm %#ul %#>h{Content-Length} %master_xaction"

#define SQUID_NOTE_PREFIX "aalog:"

enum {
    SQUID_LINE_BYTES_MAX = 32 << 10 /* Squid's longest URL, 8 KiB, with every byte escaped */
};

/* Consumes the line's channel, which is empty if it has none. */
struct bytes squid_take_channel(struct bytes *line);

/* The evaluation that the rest of a line asks for, as a new reference. It is well-formed whatever
 * an agent sent, so that it cannot spoil a batch. No message repeats the line. */
MUST_CHECK json_t *squid_evaluation(struct bytes line, const char *request, GError **error);

/* Appends a line, which allows only if `answer` has the decision true. `answer` may be NULL. The
 * note names the answer's request, else `request`. */
void squid_append_answer(GString *out, struct bytes channel, const json_t *answer,
                         const char *request);

/* The values of a note by their names, or NULL for other text, such as another helper's. */
GHashTable *squid_note_parse(struct bytes text);
