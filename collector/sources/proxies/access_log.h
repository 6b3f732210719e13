/* What the access logs of proxies have in common. */
#pragma once

#include "collector/sources/http_fields.h"
#include "collector/sources/line_layout.h"

#define LINES_JOINED "the line seems to hold a second one, whose line end is missing"

/* One request, logged as text or as JSON. */
struct log_entry {
    struct emitter *emitter;
    const struct line *line; /* NULL for JSON */
    struct node json;
};

/* A column or a member. A lone "-" is empty. */
struct bytes log_entry_get(const struct log_entry *entry, const char *name);

/* Whether the log has this column or member at all, though it may be empty here. */
bool log_entry_has(const struct log_entry *entry, const char *name);

void log_entry_emit(const struct log_entry *entry);

/* The scheme defaults to http. A path that does not start with '/', such as *, is left out. */
struct bytes http_url(struct emitter *emitter, struct bytes scheme, struct bytes host,
                      struct bytes path);

struct endpoint {
    struct bytes host, port;
};

/* From HOST:PORT, where an IPv6 host has brackets. A scheme or Envoy's internal listener may come
 * before it: tcp://HOST:PORT, envoy://NAME/HOST:PORT. */
struct endpoint endpoint_of(struct bytes text);

/* Sets `address` to the endpoint's host, if that is an IP address. */
void emitter_set_address(struct emitter *emitter, struct bytes endpoint);

/* Sets `operation`, and the effect that the method implies. */
void emitter_set_method(struct emitter *emitter, struct bytes method);

/* For a status that the proxy sent without asking a server. Sets a denial for 401, 403 and 429, and
 * says whether it did. */
bool emitter_set_local_denial(struct emitter *emitter, struct bytes status);

/* Reads 01/Mar/2026:02:00:00 +0200 as microseconds since the epoch. */
MUST_CHECK bool common_log_time(struct bytes text, int64_t *time);

/* Whether the record is a program's message about itself: a level, a time and a message. */
bool is_program_message(struct node record);
