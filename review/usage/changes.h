/* Gathers the changes that runs made. A use is vouched for if the run had not yet read untrusted
 * content, or a person approved it. */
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

/* The key of the one group that a filter selects. No template has that name. */
#define SELECTED_GROUP ""

/* A `struct operation_uses` for each group, by change_name() and with its targets generalised. A
 * row's `record` is the first of its run. */
MUST_CHECK GHashTable *changes_gather(struct history *history, struct change_query query,
                                      GError **error);

/* The action's effect and operation, which the caller frees; NULL unless it changes something, runs
 * something or sends something to someone. A request whose target no pattern can name is filed a
 * second time, as `is_unnamed`. */
char *change_name(const struct action *action, bool is_unnamed);
