/* The formats in which records are exported. Each is one function, listed in export_format.c. */
#pragma once

#include "query/history.h"
#include "store/snapshot.h"

/* A record that is being exported or forwarded. */
struct outgoing {
    const struct event *stored;
    const struct event *attributed; /* NULL unless the format asks for it */
    const struct record_hashes *hashes;
    /* 0, unless the record was sent before with a different attribution. Then it is the size of the
     * log that this attribution was computed from, so the highest revision is the latest. */
    uint64_t revision;
    bool is_outside_template; /* and was not stopped; known only with `attributed` */
};

/* Fills in what the record takes from the rest of the log. `attributed` is the room for that, and
 * lasts as with history_attribute(). */
MUST_CHECK bool outgoing_attribute(struct outgoing *record, struct history *history,
                                   struct event *attributed, GError **error);

/* OCSF's numbers. */
enum severity {
    SEVERITY_INFORMATIONAL = 1,
    SEVERITY_LOW,
    SEVERITY_MEDIUM,
    SEVERITY_HIGH,
};

enum severity outgoing_severity(const struct outgoing *record);

/* The stored fields to which attribution gave another value. */
field_set outgoing_replaced_fields(const struct outgoing *record);

/* Whether a later record of its trace can change its attribution, so that it is sent again. */
bool outgoing_is_revisable(const struct outgoing *record);

/* A signed checkpoint, which is sent after the records that it covers. */
struct outgoing_checkpoint {
    const char *origin, *note, *verifier_key;
    uint64_t size;
    struct hash root;
    int64_t time; /* when the last of those records was received */
};

/* The checkpoint of a snapshot that is not empty, which it borrows from. */
MUST_CHECK bool outgoing_checkpoint_of(struct snapshot *snapshot,
                                       struct outgoing_checkpoint *checkpoint, GError **error);

struct export_format {
    const char *name;
    bool attributes; /* it includes attributed fields, and so needs `attributed` */
    /* Appends one record at the start of a line, with no line end. No record can make it fail. */
    void (*append)(GString *out, const struct outgoing *record);
};

/* An unknown name is ERROR_USAGE. */
MUST_CHECK const struct export_format *export_format_find(const char *name, GError **error);
