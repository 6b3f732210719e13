/* Where to forward to, as the command line or the configuration says it. */
#pragma once

#include <stdbool.h>

/* It borrows its strings. All but `url` may be NULL. */
struct destination {
    char *name; /* of a configured sink; it then names the cursor, in place of the URL */
    char *url;  /* the sink's options are in its query */
    char *secret_file, *secret_env;
    char *headers_file, *headers_env;
    char *ca_file, *cert_file, *key_file, *pin_file;
    bool allow_plaintext;
};

/* The name, else the URL without its query. For a destination that a sink accepts, it holds no
 * secret. The caller frees it. */
char *destination_label(const struct destination *destination);
