/* Drafts a first template from what some runs were allowed to do. */
#pragma once

#include "policy/template.h"
#include "query/history.h"

/* The runs and actions that a draft is based on. */
struct draft_basis {
    uint64_t runs, successful_runs, actions;
    int64_t first, last;     /* the times of those actions */
    uint64_t left_out;       /* allowed actions that no grant can safely name */
    uint64_t first_left_out; /* a record's index */
};

/* Version 1, with a grant per operation. Where the runs do more than a template can hold, fails
 * with ERROR_FAILED. */
MUST_CHECK struct template *draft_template(struct history *history, const struct filter *filter,
                                           const char *name, struct draft_basis *basis,
                                           GError **error);
