/* Where records are read from: a local log, a view of one, or a cluster. Not to be confused with an
 * event's `source` field, which names its producer. Every analysis reads through this interface and
 * no other, so that it gives the same answer wherever the records are kept. A record source belongs
 * to one thread. */
#pragma once

#include "query/attribution/aliases.h"
#include "store/catalog/catalog.h"

typedef struct record_source RecordSource;

/* `first` stands for `count` records that agree in the fields asked for, and has the lowest index.
 */
typedef void group_visitor(const struct event *first, uint64_t count, void *context);

struct record_source {
    /* As snapshot_scan(). */
    bool (*scan)(struct record_source *source, const struct selection *selection,
                 record_visitor *visit, void *context, GError **error);
    /* As catalog_find(). */
    bool (*find)(struct record_source *source, enum catalog_section section, const char *name,
                 record_visitor *visit, void *context, GError **error);
    /* As catalog_start_fields(), or NULL where that is not known. */
    bool (*start_fields)(struct record_source *source, field_set *any, GError **error);
    /* As catalog_trace_use(). It may overestimate. */
    bool (*trace_use)(struct record_source *source, enum trace_use *use, GError **error);
    /* As catalog_unattributed_ranges(), or NULL where that is not known. */
    bool (*unattributed_ranges)(struct record_source *source, GArray *ranges, GError **error);
    /* As catalog_counters(). A cluster leaves out the named counters that have no fault. */
    struct counters *(*counters)(struct record_source *source, GError **error);
    void (*free)(struct record_source *source);
    void (*release)(struct record_source *source); /* NULL, or see record_source_release() */
    /* Borrowed, or NULL. Records come as stored; a history applies these. */
    const struct aliases *aliases;
    /* NULL, or counts without reading each record. The selection has no bounds, and its fields,
     * which include those of its clauses, are enums, strings and integers that attribution leaves
     * alone. */
    bool (*count)(struct record_source *source, const struct selection *selection,
                  group_visitor *visit, void *context, GError **error);
    /* As store_digest_key(), or NULL where the key is not available. */
    bool (*digest_key)(struct record_source *source, struct digest_key *key, GError **error);

    /* For what grows with the log or with one task. Caches and sorters have fixed sizes. */
    size_t memory_limit; /* 0 for none */
    size_t memory_reserved;
};

/* Fails, with a message that blames `what`, if that many more bytes would pass the source's memory
 * limit. */
MUST_CHECK bool record_source_check_memory(const struct record_source *source, size_t bytes,
                                           const char *what, GError **error);

/* The same, and counts the bytes as in use for as long as the source lives. */
MUST_CHECK bool record_source_reserve_memory(struct record_source *source, size_t bytes,
                                             const char *what, GError **error);

/* A log on this machine, as of a snapshot that it borrows. The catalog opens on first use. */
struct record_source *record_source_from_snapshot(struct snapshot *snapshot);

/* Another source, which it borrows, as it was when it had `size` records. */
struct record_source *record_source_as_of(struct record_source *whole, uint64_t size);

/* As record_source_from_snapshot(), as if the log held only the records that are attributed to one
 * tenant.
 */
struct record_source *record_source_for_tenant(struct snapshot *snapshot, const char *tenant);

/* A source's `scan`, as a log_scanner. */
log_scanner record_source_scanner;

/* For a long wait, also in the visitor of a scan, but not of `find`. An open catalog would keep
 * SQLite from resetting its write-ahead log; it opens again when needed. */
void record_source_release(struct record_source *source);

void record_source_free(struct record_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordSource, record_source_free)
