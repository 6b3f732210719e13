/* The part of a grant that requests may have needed. */
#pragma once

#include "policy/grant.h"
#include "review/usage/run_count.h"

struct used_scope {
    const struct grant *grant;
    uint32_t effects;         /* EFFECT_BITs, among the grant's */
    bool needs_all_resources; /* something used the grant, and nothing says for what */
    struct pattern_candidates *
        *candidates; /* parallel to grant->resources; NULL for an unused pattern */
};

/* The grant is borrowed. */
void used_scope_init(struct used_scope *self, const struct grant *grant);
void used_scope_clear(struct used_scope *self);

/* Notes a request that is a use, or a possible use, of the grant. */
void used_scope_add(struct used_scope *self, const struct run_mark *run,
                    const struct request *request);

/* Notes a use of which nothing is known. */
void used_scope_add_all(struct used_scope *self);

/* The grant's document, cut down to what was used and the `kept_effects` effects, as a new
 * reference. It covers every request that was added, and strictly less than the grant. NULL if
 * nothing can go, or nothing was used. */
json_t *used_scope_narrowed_grant(const struct used_scope *self, uint32_t kept_effects);
