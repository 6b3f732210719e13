/* API tokens: who may send which events, and who may query the log. They are stored in the log's
 * directory, with a hash in place of each secret. */
#pragma once

#include "base/error.h"
#include "base/json/json.h"
#include "event/event.h"

/* Immutable and reference-counted; threads may share it. */
struct token {
    json_t *document; /* owns the strings */
    const char *name;
    bool reads;             /* it may query the log, and may not send events */
    uint32_t components;    /* bit n for component n */
    const char *tenant;     /* NULL for any */
    const char *principal;  /* NULL for any */
    const char **sources;   /* ending in NULL; empty for any */
    const char **templates; /* likewise */
    int64_t expires;        /* when the secret that was shown stops working; INT64_MAX for never */
};

typedef const struct token Token;

const struct token *token_ref(const struct token *token);
void token_unref(const struct token *token);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Token, token_unref)

bool token_allows_source(const struct token *token, const char *source);
bool token_allows_template(const struct token *token, const char *name);

/* Refuses, with ERROR_INPUT, an event outside the token's limits. An event that names no tenant or
 * principal is given the token's, so that it cannot take someone else's from a task. If the
 * event has a `seq` of a source that the token was not made for, that source is `claimed`. So is
 * the approver in an approval from a harness's token. */
MUST_CHECK bool token_admit(const struct token *token, struct event *event, GError **error);

/* The tokens of one log, as they are on disk now. Belongs to one thread. */
typedef struct keyring Keyring;

struct keyring *keyring_new(const char *folder);
void keyring_free(struct keyring *keyring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keyring, keyring_free)

/* A new reference to the token with this secret. An unknown, expired or revoked one is ERROR_INPUT;
 * any other error means that the tokens cannot be read. Each call looks for a changed file, at the
 * cost of a stat(), so a revocation holds at once. */
MUST_CHECK const struct token *keyring_find(struct keyring *keyring, const char *secret,
                                            GError **error);

/* Fails where keyring_find() could not read the tokens. */
MUST_CHECK bool tokens_check(const char *folder, GError **error);
