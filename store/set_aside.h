/* The records that a sink has refused and still lacks: a file of JSON Lines beside its cursor, in
 * log order. Writers hold the cursors' lock, and a missing file is an empty list. */
#pragma once

#include "base/json/json.h"
#include "store/removal/removal.h"

struct set_aside {
    uint64_t index;
    /* Empty, unless the sink refused some of these records without saying which. Each entry then
     * stands for one of them. */
    struct record_range among;
    const char *reason;
};

/* As it is saved and shown. The caller owns the result. */
json_t *set_aside_json(const struct set_aside *entry);

/* Appends the entry's line, for set_aside_append() or set_aside_replace(). */
void set_aside_format(GString *lines, struct set_aside entry);

/* Both are durable on return. The second drops the entries whose records are all in the range, and
 * puts `lines` in front of the rest. */
MUST_CHECK bool set_aside_append(const char *path, const GString *lines, GError **error);
MUST_CHECK bool set_aside_replace(const char *path, struct record_range range, const GString *lines,
                                  GError **error);

/* The entry is lent for the call. */
typedef void set_aside_visitor(const struct set_aside *entry, void *context);

/* Visits the last `most` entries. A damaged one is an error. */
MUST_CHECK bool set_aside_read(const char *path, uint64_t most, set_aside_visitor *visit,
                               void *context, GError **error);

/* 0 also if the list cannot be read. */
uint64_t set_aside_count(const char *path);
