/* Gathers the changes that runs made. One is vouched for if a run made it before it had read
 * untrusted content, a person approved it, or its grant says that it is rare. */
#pragma once

#include "query/registry.h"
#include "review/usage/family_exposure.h"
#include "review/usage/operation_uses.h"

/* What must be read of a run, besides the fields of its actions' join. */
#define CHANGE_FIELDS (FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_TRUST))

struct change_query {
    const struct registry *registry;
    const struct family_exposure *exposure;
    int64_t since;
    const struct filter *filter; /* the runs to take as one group; NULL for each template's */
};

/* A `struct operation_uses` for each group, with its targets generalised. A row's `record` is the
 * first of its run. */
MUST_CHECK GHashTable *changes_gather(struct history *history, struct change_query query,
                                      GError **error);

/* Whether it changes something, runs something or sends something to someone. */
bool is_change_or_egress(const struct action *action);
