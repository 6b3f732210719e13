/* How far a new grant must reach: the resources, or the recipients, that have support of their own.
 * An attacker's request gains nothing from the honest ones beside it. */
#pragma once

#include "review/widen/widening_test.h"

struct widening_scope {
    bool is_pattern;      /* all that the entry of `eligible` allows */
    GHashTable *listed;   /* otherwise these texts, which are the candidate's */
    GPtrArray *admitted;  /* the asks that speak for either */
    GHashTable *findings; /* struct finding, by text, of the targets that were tried alone */
    struct finding rest;  /* of all the others together */
};

/* `asks` holds some of the candidate's, as `const struct denied_request *`. */
void widening_scope_find(struct widening_scope *scope, const struct widening_context *context,
                         const struct candidate *candidate, enum side side,
                         const GPtrArray *denied_requests);
void widening_scope_clear(struct widening_scope *scope);

bool widening_scope_admits(const struct widening_scope *scope, const char *text);
const struct finding *widening_scope_finding(const struct widening_scope *scope, const char *text);

/* How many targets were asked for in enough runs to be tried alone. */
uint64_t widening_scope_count_tests(const struct candidate *candidate, enum side side);
