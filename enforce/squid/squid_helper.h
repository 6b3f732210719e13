/* Answers Squid's external_acl_type by asking a collector's decision endpoint. The lines that wait
 * are asked in one request. Each line gets one answer, in order, and any trouble is a denial. */
#pragma once

#include "net/client/client.h"

#include <stdio.h>

struct squid_helper_options {
    const char *url;
    const char *token;
    const char *token_file; /* read again when the token is refused; may be NULL */
    struct client_options connection;
    GTimeSpan timeout; /* for each request to the collector */

    /* Says why lines were denied without a decision. A cause that lasts is told once. */
    void (*notice)(const char *message, void *context);
    void *context;
};

/* Runs until the input ends. Fails only on bad options, or if Squid cannot be read or answered. */
MUST_CHECK bool squid_helper_run(const struct squid_helper_options *options, int input,
                                 FILE *output, GError **error);
