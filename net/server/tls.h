/* The server's TLS settings: version 1.2 or later, and ALPN that prefers HTTP/2. */
#pragma once

#include "net/server/server.h"

#include <openssl/types.h>

/* Reads the files now. Free the result with SSL_CTX_free(). */
MUST_CHECK SSL_CTX *tls_context_new(const struct server_tls *files, GError **error);

bool tls_chose_http2(const SSL *session);
