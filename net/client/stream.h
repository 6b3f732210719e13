/* A one-way stream over TCP or verified TLS. It belongs to one thread. */
#pragma once

#include "net/client/client.h"

struct tcp_stream;

/* Copies `host`, borrows `options`, and does not connect yet. */
struct tcp_stream *tcp_stream_new(const char *host, int port, bool tls,
                                  const struct client_options *options, GTimeSpan timeout);
void tcp_stream_free(struct tcp_stream *stream);

/* Connects if need be. Succeeds once the peer's host has acknowledged every byte, and the peer has
 * not hung up within the wait. Fails after the time-out passes with no progress. A hang-up is
 * ERROR_INPUT, since it is all that a peer can do about bytes that it does not want. */
MUST_CHECK bool tcp_stream_send(struct tcp_stream *stream, struct bytes bytes,
                                GTimeSpan hang_up_wait, GError **error);
