/* What people decided about templates. Each decision is a log.decision record. The log keeps those
 * for ever, so they hold no text that an agent chose unless it went into a template. */
#pragma once

#include "review/review.h"

enum decision_type {
    DECIDED_SUPPORT,
    DECIDED_APPROVE,
    DECIDED_REJECT,
    DECIDED_MERGE,
    DECIDED_ROLLBACK,
    DECIDED_ATTEST,
};

/* A change that a decision is about. A rollback has one for each that it undoes, and a merge
 * without a proposal has none. */
struct decided_change {
    const char *key;   /* of the proposal; NULL if none made the change */
    const char *scope; /* see change_scope() */
    const char *grant; /* the id of the one that was revoked or narrowed, or NULL */
    uint64_t runs;     /* of its evidence */
};

/* Strings are borrowed from the document. */
struct decision_record {
    json_t *document;
    uint64_t index;
    int64_t time;
    enum decision_type type;
    const char *template, *by;
    int64_t from_version;   /* the newest before the decision; 0 if it cites no change */
    int64_t to_version;     /* the one that it made, or 0 */
    uint64_t template_runs; /* how many runs the template had at that time */
    GArray *changes;        /* struct decided_change */
};

static inline bool decision_applies_changes(const struct decision_record *decision)
{
    return decision->type == DECIDED_APPROVE || decision->type == DECIDED_MERGE;
}

const char *decision_type_name(enum decision_type type);

/* Every `struct decision_record`, in log order. */
MUST_CHECK GArray *decisions_load(struct record_source *source, GError **error);

/* Adds the record of a decision, given its document. */
void decision_record(struct batch *batch, const json_t *document);

/* The latest decision of one of the `types` (bit n for type n) on a proposal, or NULL. */
const struct decision_record *decisions_latest(const GArray *decisions, const char *key,
                                               unsigned types);

/* A digest of what a change is about, which the caller frees. A rejection holds for all of its
 * scope, so asking for one more resource does not get round it. `grant` is the one that is revoked
 * or narrowed, or the one that a widening adds inside `eligible`. */
char *change_scope(enum change_type type, const json_t *grant, const struct grant *eligible);

char *proposal_scope(const struct review *review, const struct proposal *proposal);

/* Marks what has support, and withholds what was rejected or rolled back with nothing new since.
 * The decisions are those on the review's template. */
void review_apply_decisions(struct review *review, const GArray *decisions);
void review_drop_rejected_alternatives(struct review *review, const GArray *decisions);

/* Sets each review's "warnings": of applied changes that have since denied runs which then failed,
 * and of runs that still start under an older version.
 * `decisions` has a GArray for each template. */
MUST_CHECK bool reviews_warn(const GPtrArray *reviews, GHashTable *decisions,
                             struct history *history, const struct registry *registry,
                             GError **error);
