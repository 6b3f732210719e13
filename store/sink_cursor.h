/* How much of the log each destination has received: one small file each in LOG/forward/, replaced
 * atomically. Forwarding advances a cursor, and retention reads it to keep unsent records. */
#pragma once

#include "store/set_aside.h"
#include "store/snapshot.h"

struct cursor_state {
    char *label;   /* how the destination is shown */
    char *origin;  /* of the log */
    uint64_t next; /* every record below it is delivered or set aside */
    /* When record `next - 1` was received, to detect a log that was restored and appended to. */
    int64_t last_received;
    uint64_t checkpointed;   /* the size of the last checkpoint sent */
    uint64_t ever_set_aside; /* records, also those that were sent again since */
    char *last_error;        /* NULL unless the last attempt failed */

    char *list_path;    /* of the records that are set aside now */
    uint64_t set_aside; /* how many those are; set only by forward_statuses() */
};

/* The state as JSON, as it is saved. The caller owns the result. */
json_t *cursor_state_json(const struct cursor_state *state);

typedef struct sink_cursor SinkCursor;

/* Locks the cursor of `key`, a name or URL, making it if need be. It fails if the cursor is in use
 * or belongs to another log. */
MUST_CHECK struct sink_cursor *sink_cursor_open(struct store *store, const char *key,
                                                const char *label, GError **error);

/* Opens a cursor that may be in use, for sink_cursor_replace_set_aside(). It must exist, and must
 * not be saved. */
MUST_CHECK struct sink_cursor *sink_cursor_open_shared(struct store *store, const char *key,
                                                       const char *label, GError **error);
void sink_cursor_close(struct sink_cursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinkCursor, sink_cursor_close)

/* Changes to it are durable after sink_cursor_save(). */
struct cursor_state *sink_cursor_state(struct sink_cursor *cursor);
MUST_CHECK bool sink_cursor_save(struct sink_cursor *cursor, GError **error);

/* Notes a record that the sink refused for good. The next save appends it to the list. */
void sink_cursor_set_aside(struct sink_cursor *cursor, struct set_aside entry);

/* The listed records below `end` were sent again. Those noted since take their place. */
MUST_CHECK bool sink_cursor_replace_set_aside(struct sink_cursor *cursor, uint64_t end,
                                              GError **error);

/* When the log received one of the snapshot's records. */
MUST_CHECK bool record_received(struct snapshot *snapshot, uint64_t index, int64_t *received,
                                GError **error);

/* A sink's error messages may quote a record that is being erased. This removes the messages from
 * every cursor and list, and keeps the indexes. A running forwarder drops its own copy before it
 * next saves. */
MUST_CHECK bool forward_forget_reasons(struct store *store, GError **error);

struct forward_status {
    struct cursor_state state;
    /* Or it does not fit the log. The state then has the cause as its error, perhaps the file's
     * name as its label, and counts nothing as sent, though anything may have been. */
    bool unreadable;
    uint64_t lag_records;
    GTimeSpan lag; /* since the oldest unsent record was received */
};

/* Every cursor of the log by label, as struct forward_status. It opens no sink and takes no lock.
 * The caller unrefs the array. */
MUST_CHECK GArray *forward_statuses(struct store *store, GError **error);
