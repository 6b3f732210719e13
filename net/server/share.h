/* What one client holds of the server. A client is whoever the handler names as a request's owner,
 * or else an address. One client alone may use all of each resource, but never at another's cost:
 *
 * F1: a client that holds little may draw on a reserve, an eighth on top of each limit.
 * F2: otherwise it displaces the unfinished uploads of a client that holds more.
 * F3: a new socket displaces an idle one of the client that has the most. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct server;

enum resource {
    RESOURCE_CONNECTIONS, /* that have an admitted request */
    RESOURCE_BODIES,      /* bytes */
    RESOURCE_MESSAGES,    /* bytes of the heads of admitted requests, and of unread replies */
    RESOURCE_COUNT,
};

enum client_type {
    CLIENT_NEW,       /* an address, for connections that have yet to finish a head */
    CLIENT_ANONYMOUS, /* an address, for those whose requests have had no owner */
    CLIENT_KNOWN,
};

struct share {
    struct server *server;
    enum client_type type;
    char *key;
    size_t used[RESOURCE_COUNT];
    GQueue uploads;    /* admitted exchanges whose bodies are arriving, the newest last */
    GQueue idle;       /* connections without an admitted request, the longest idle first */
    GQueue ready;      /* connections that wait for a turn */
    int64_t time_left; /* microseconds of its turn; negative if it overran the last */
    GList turn;        /* in the server's `turns`, while any is ready */
};

/* A new reference. A share lasts only while something refers to it. */
struct share *share_find(struct server *server, enum client_type type, const char *name);
struct share *share_ref(struct share *share);
void share_unref(struct share *share);

/* Whether the share may have so much more. It may refuse other shares' uploads to make it so. */
bool share_make_room(struct share *share, enum resource resource, size_t amount);

/* Whether the share holds so much more than the limit that it must not even keep a reply. */
bool share_is_overdrawn(const struct share *share, enum resource resource);

void share_take(struct share *share, enum resource resource, size_t amount);
void share_release(struct share *share, enum resource resource, size_t amount);

/* Closes an idle connection. False if there is none. */
bool shares_evict_idle(struct server *server);
