/* Reads the body of an OpenID AuthZEN 1.0 request into redacted evaluations. */
#pragma once

#include "enforce/authority/evaluation.h"
#include "event/redact/redact.h"

enum {
    EVALUATIONS_MAX = 1000,
    /* Of a body, and of its items together once each has its defaults. */
    EVALUATIONS_MAX_BYTES = 1 << 20,
};

enum evaluations_semantic {
    EXECUTE_ALL,
    DENY_ON_FIRST_DENY,
    PERMIT_ON_FIRST_PERMIT,
};

struct authzen_item {
    struct evaluation evaluation;
    const char *fault; /* why it is malformed, or NULL. Only an item of a batch can be */
};

/* Zeroed to start. */
struct authzen_request {
    struct authzen_item *items;
    size_t count;
    bool is_batch; /* it has a list of evaluations, and is answered with one */
    enum evaluations_semantic semantic;
    bool is_too_large; /* that is why it was not read */
    struct arena memory;
};

/* Without `may_be_batch`, "evaluations" and "options" are ignored like any unknown key. A fault is
 * ERROR_INPUT, and its message quotes nothing of the body. The request borrows nothing. */
MUST_CHECK bool authzen_request_read(struct authzen_request *request, struct bytes body,
                                     bool may_be_batch, struct redactor *redactor, GError **error);
void authzen_request_clear(struct authzen_request *request);
