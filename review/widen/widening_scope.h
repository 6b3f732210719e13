/* The scope of a new grant: the resources, or the recipients, whose denials pass the widening test
 * on their own. So an attacker's request gains nothing from honest requests for other targets. */
#pragma once

#include "review/widen/widening_test.h"

struct widening_scope {
    bool is_pattern;      /* all that the entry of `eligible` allows */
    GHashTable *listed;   /* otherwise these strings, which are the candidate's */
    GPtrArray *admitted;  /* the denied requests that support this scope */
    GHashTable *findings; /* struct finding by target, for those tested on their own */
    struct finding rest;  /* of all the others together */
};

/* `denied_requests` holds some of the candidate's, as `const struct denied_request *`. */
void widening_scope_find(struct widening_scope *scope, const struct widening_context *context,
                         const struct candidate *candidate, enum side side,
                         const GPtrArray *denied_requests);
void widening_scope_clear(struct widening_scope *scope);

bool widening_scope_admits(const struct widening_scope *scope, const char *text);
const struct finding *widening_scope_finding(const struct widening_scope *scope, const char *text);

/* How many targets were asked for in enough runs to be tested on their own. */
uint64_t widening_scope_count_tests(const struct candidate *candidate, enum side side);
