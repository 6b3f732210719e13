#include "cli/flags/tls_flags.h"

const struct flag tls_flags[] = { TLS_FLAG_ROWS, { 0 } };

struct client_options tls_options(const struct args *args)
{
    return (struct client_options){ .ca_file = args_text(args, "tls-ca"),
                                    .certificate_file = args_text(args, "tls-cert"),
                                    .key_file = args_text(args, "tls-key"),
                                    .pin_file = args_text(args, "tls-pin"),
                                    .allow_plaintext = args_has(args, "allow-plaintext") };
}
