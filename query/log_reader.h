/* A log that is open for reading, with its secret patterns and aliases: what every query, review
 * and removal starts from. A reader belongs to one thread. */
#pragma once

#include "net/client/client.h"
#include "query/history.h"

/* Zero whatever is not needed. Everything is borrowed for the reader's life. */
struct log_options {
    const char *folder;
    enum store_mode mode;
    struct store *store; /* one that is already open, instead of `folder` and `mode` */
    /* Holds store_lock_admin_records(), so that no hold, template or decision changes meanwhile. */
    bool lock;
    const char *aliases_path;   /* instead of the log's own */
    const char *tenant;         /* the log then appears to hold only this tenant's records */
    size_t memory_limit;        /* see struct record_source */
    damage_listener *on_damage; /* see snapshot_skip_damage() */
    void *damage_context;
};

typedef struct log_reader {
    struct log_options options;
    struct store *store; /* NULL for a cluster, as is the snapshot */
    struct admin_lock *lock;
    struct snapshot *snapshot;
    struct record_source *source;
    struct history *history;
    struct redactor *redactor; /* gives what a user typed the form that the log stores */
    struct aliases *aliases;
    struct filter *filter; /* matches everything, until the caller adds conditions */
} LogReader;

/* Start with `g_auto(LogReader) reader = { 0 };`. */
MUST_CHECK bool log_reader_open(struct log_reader *reader, const struct log_options *options,
                                GError **error);

/* Reads the logs that were forwarded to an OpenSearch index. `aliases_path` may be NULL. */
MUST_CHECK bool log_reader_open_cluster(struct log_reader *reader, const char *url,
                                        const struct client_options *connection,
                                        const char *aliases_path, GError **error);

/* Refuses, with ERROR_USAGE, a value that a search could not find even where it occurred. */
MUST_CHECK bool log_reader_check_searchable(const struct log_reader *reader, const char *typed,
                                            GError **error);

void log_reader_clear(struct log_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogReader, log_reader_clear)

/* Reads from a later snapshot of the same local log, which it takes. */
void log_reader_move_to(struct log_reader *reader, struct snapshot *snapshot);

/* Frees the history and the source, whose caches are large, for a caller that has finished reading.
 */
void log_reader_drop_history(struct log_reader *reader);
