/* What every connection that we make has in common: whom it trusts, and how it identifies us. */
#pragma once

#include "net/client/client.h"
#include "net/client/libcurl.h"

/* Fails if a file that the options name cannot be used. */
MUST_CHECK bool client_tls_check(const struct client_options *options, GError **error);

/* A handle with the options' TLS settings, which uses no proxy. It fails likewise. */
MUST_CHECK CURL *client_tls_handle_new(const struct client_options *options, GError **error);

/* Fails with the cause of a transfer's failure. `details` is the handle's error buffer. */
bool client_tls_fail(CURLcode code, const char *details, GError **error);
