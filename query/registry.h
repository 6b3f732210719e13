/* Reading and writing a log's templates. Each version is a log.template record, whose `document` is
 * the template's JSON. */
#pragma once

#include "policy/template_registry.h"
#include "query/record_source.h"

/* A version with PATTERNS_CURRENT has this as its record's PATTERNS_ATTR, and in a header when a
 * collector serves it. */
#define PATTERNS_VERSION "2"
#define PATTERNS_HEADER "aalog-patterns"

MUST_CHECK struct registry *registry_load(struct record_source *source, GError **error);

/* A list, as a new reference, of these versions and of all that say which baselines bind, whose
 * entries have a true "baseline". Either template may be NULL. */
json_t *registry_to_json(const struct registry *registry, const struct template *first,
                         const struct template *second);

/* Inserts those of such a list that the registry lacks. */
MUST_CHECK bool registry_merge(struct registry *registry, const json_t *list, GError **error);

/* Adds the record that registers a template. The caller holds the admin lock, and knows that
 * the version is new. */
void registry_record(struct batch *batch, const struct template *added);

/* A template on its way into the log. */
struct submission {
    struct template *content;
    const char *origin; /* what an error calls it */
    bool is_written;    /* by a person, so a new one is checked for patterns that match nothing */
    bool is_new;        /* set by registry_add(): it was not registered before */
};

/* Stores all the new ones in one commit, or none. Other content under a version that is registered,
 * or that an earlier submission has, is ERROR_INPUT. */
MUST_CHECK bool registry_add(struct store *store, struct submission *submissions, size_t count,
                             GError **error);

/* The same, for a caller that holds the admin lock and commits the batch. The registry gains
 * the new ones. */
MUST_CHECK bool registry_submit(struct registry *registry, struct submission *submissions,
                                size_t count, struct batch *batch, GError **error);
