/* Holds: the records that neither prune nor erase may remove. A log.hold record places one, and its
 * index is the hold's id. Its `document` has "principal" (the keyed digests of a principal's names)
 * or "task" (one digest), and perhaps "since" and "until" (microseconds). A principal's also has
 * "words" and "markers": see held_names.h. A later one with "release": ID ends it. */
#pragma once

#include "base/json/json.h"
#include "query/attribution/attribution_deps.h"
#include "query/history.h"
#include "query/investigate/subject.h"

struct hold {
    uint64_t id;
    int64_t placed;
    struct period period;
    json_t *document;
};

/* The holds in force, as struct hold, oldest first. The caller unrefs the array. */
MUST_CHECK GArray *holds_in_force(struct record_source *source, GError **error);

/* The strings are borrowed from the hold, and any may be NULL. */
struct hold_summary {
    const char *task, *principal; /* as digests */
    const char *by, *why;
};

struct hold_summary hold_summarise(const struct hold *hold);

/* A copy of the hold's document without the members that only serve to find records. */
json_t *hold_terms(const struct hold *hold);

/* How a hold names a principal or a task. The caller frees the result. */
char *hold_digest(struct digester *digester, const char *name);

/* What a record must have been read with, for holds_cover(). */
#define HOLD_FIELDS ATTRIBUTION_DEPS_FIELDS

typedef struct holds Holds;

/* Covers nothing yet. `erased` is the subject of an erasure, or NULL; it is borrowed. A held name
 * covers each record whose mention of it is unclear, or else at least `least`. */
struct holds *holds_new(const struct subject *erased, enum mention least);

/* Adds what the holds in force in the log `keeper` cover in a history, which it borrows. That reads
 * the history if there are any. To act on the answer, take store_lock_admin_records() before the
 * snapshots. It is ERROR_INPUT if a hold was placed under another digest key, since nobody can then
 * tell what it covers. */
MUST_CHECK bool holds_add(struct holds *holds, struct history *history,
                          struct record_source *keeper, GError **error);
void holds_free(struct holds *holds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holds, holds_free)

/* Whether an attributed record is held, or is a start or credential that attributes a held one. */
bool holds_cover(struct holds *holds, const struct event *record);
