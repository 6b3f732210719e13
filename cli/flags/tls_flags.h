/* The flags of every command that can be a TLS client. */
#pragma once

#include "cli/args.h"
#include "net/client/client.h"

/* As rows for a longer list, and as a list of their own. */
/* clang-format off */
#define TLS_FLAG_ROWS                                                         \
    { "tls-ca", "FILE", "Trust these authorities, not the system's", false }, \
    { "tls-cert", "FILE", "Present this client certificate", false },         \
    { "tls-key", "FILE", "The client certificate's key", false },             \
    { "tls-pin", "FILE", "Trust only this server certificate's key", false }, \
    { "allow-plaintext", NULL, "Send the token to another machine even without TLS", false }
/* clang-format on */
extern const struct flag tls_flags[];

/* The result borrows from the arguments. */
struct client_options tls_options(const struct args *args);
