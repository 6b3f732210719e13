/* Finds whose a refused event was, so that only the answers that it could change show a gap. */
#pragma once

#include "base/bytes.h"
#include "collector/tokens.h"
#include "event/redact/redact.h"

/* Whose events were refused. NULL stands for anyone's. */
typedef struct refusal_scope {
    char *source, *tenant;
    char *principal; /* a digest, since a log.reject record is never erased */
} RefusalScope;

/* Reads the scope from `text`, which need not be JSON, or from `event`. Each of these two and
 * `token` may be absent. A token's limits outrank what its input says. Without a token, only the
 * source is read. */
struct refusal_scope refusal_scope_of(struct redactor *redactor, const struct token *token,
                                      struct bytes text, const struct event *event);
void refusal_scope_clear(struct refusal_scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RefusalScope, refusal_scope_clear)
