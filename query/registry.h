/* The templates that a log has registered. Each is a log.template record, whose `document` is the
 * template's JSON. A registered version never changes. */
#pragma once

#include "policy/template.h"
#include "query/record_source.h"

typedef struct registry Registry;

MUST_CHECK struct registry *registry_load(struct record_source *source, GError **error);
void registry_free(struct registry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_free)

/* In strcmp order. The array is the caller's; the names and all else below are the registry's. */
GPtrArray *registry_names(const struct registry *registry);

/* Every `struct template` of this name, by rising version. Where there is none, fails with
 * ERROR_USAGE and a suggestion. */
const GPtrArray *registry_versions(const struct registry *registry, const char *name,
                                   GError **error);

/* NULL if it is not registered. */
const struct template *registry_find(const struct registry *registry, const char *name,
                                     int64_t version);

/* Whether some grant of some version needs approval. */
bool registry_has_approvals(const struct registry *registry);

/* A task's `expires`, else its start plus `max_seconds`, else INT64_MAX. `template` may be NULL. */
int64_t task_deadline(const struct event *start, const struct template *template);

/* Adds the record that registers a template. The caller holds the journal's lock, and knows that
 * the version is new. */
void registry_record(struct batch *batch, const struct template *added);

/* A template on its way into the log. */
struct submission {
    struct template *content;
    const char *origin; /* what an error calls it */
    bool is_new;        /* set by registry_add(): it was not registered before */
};

/* Stores all the new ones in one commit, or none. Other content under a version that is registered,
 * or that an earlier submission has, is ERROR_INPUT. */
MUST_CHECK bool registry_add(struct store *store, struct submission *submissions, size_t count,
                             GError **error);

/* The same, for a caller that holds the journal's lock and commits the batch. The registry gains
 * the new ones. */
MUST_CHECK bool registry_submit(struct registry *registry, struct submission *submissions,
                                size_t count, struct batch *batch, GError **error);
