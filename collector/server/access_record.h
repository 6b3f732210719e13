/* The log.access record of a remote read. */
#pragma once

#include "collector/server/service_internal.h"

struct remote_query {
    struct service *service;
    char **words;
    const struct token *token;
    char *secret; /* the token's, to look it up again and notice a revocation */
    char *peer;
    size_t memory_limit;
    int reader; /* a socket: what is written to it reaches the client */
};

enum read_state {
    READ_BEGUN, /* a long answer is about to leave */
    READ_ANSWERED,
    READ_FAILED,
    READ_ABANDONED,
    READ_REVOKED,
    READ_INTERRUPTED, /* serve is stopping */
};

/* Waits until the record is durable. False if the log cannot be written. */
MUST_CHECK bool access_record(const struct remote_query *query, enum read_state state,
                              uint64_t rows);
