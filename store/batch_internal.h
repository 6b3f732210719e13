/* The inside of a batch, which also serves as the log's tail in memory. Each entry is two rows:
 *
 *     envelope: source, sender, received, salt, claimed | content: every other field
 *
 * Duplicates have equal content, so finding them is a memcmp. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "store/batch.h"

#define ENVELOPE_FIELDS                                                              \
    (FIELD_BIT(FIELD_SOURCE) | FIELD_BIT(FIELD_SENDER) | FIELD_BIT(FIELD_RECEIVED) | \
     FIELD_BIT(FIELD_SALT) | FIELD_BIT(FIELD_CLAIMED))
#define CONTENT_FIELDS (ALL_FIELDS & ~ENVELOPE_FIELDS & ~FIELD_BIT(FIELD_INDEX))

struct entry {
    size_t start, content, end; /* offsets in the batch's bytes */
    int64_t time;
    uint64_t fingerprint; /* secret_hash() of the content; 0 without an id or a seq */
    uint64_t index;
    bool source_defaulted;
    bool duplicate;
};

struct batch {
    GString *bytes;
    GArray *entries;
};

static inline struct entry *batch_entry(const struct batch *batch, size_t position)
{
    return &g_array_index(batch->entries, struct entry, position);
}

static inline struct bytes batch_content(const struct batch *batch, const struct entry *entry)
{
    return (struct bytes){ bytes_of(batch->bytes).at + entry->content,
                           entry->end - entry->content };
}

/* Fills in only ENVELOPE_FIELDS. */
void batch_get_envelope(const struct batch *batch, const struct entry *entry, struct event *event);

/* What `source` is when the producer names none. */
const char *default_source(const char *sender, enum component component);

/* Copies an entry of another batch, with the envelope that `record` has. */
void batch_add_entry(struct batch *batch, const struct batch *from, const struct entry *entry,
                     const struct event *record);

/* The entries from `position` on, as they are kept on disk. */
struct bytes batch_bytes_from(const struct batch *batch, size_t position);

/* Appends entries from disk. False if the bytes are malformed. */
MUST_CHECK bool batch_load(struct batch *batch, struct bytes bytes);
