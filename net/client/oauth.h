/* Access tokens by the client credentials grant of OAuth 2.0 (RFC 6749, section 4.4). */
#pragma once

#include "net/client/client.h"

struct oauth_credentials {
    const char *token_url, *client_id, *client_secret, *scope;
};

struct oauth;

/* Copies what it needs, and makes no connection. The options' headers and pinned certificate are
 * for another server, and are not used. A URL that would show the secret is ERROR_USAGE. */
MUST_CHECK struct oauth *oauth_new(const struct oauth_credentials *credentials,
                                   const struct client_options *options, GError **error);
void oauth_free(struct oauth *oauth);

/* Gives the client a new token, unless its last is still good. `retry_after` is set on failure. */
MUST_CHECK bool oauth_authorize(struct oauth *oauth, struct client *client, GTimeSpan *retry_after,
                                GError **error);

/* A server has refused the token, so the next call gets another. */
void oauth_forget_token(struct oauth *oauth);
