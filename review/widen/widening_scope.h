/* How far a new grant must reach: the resources, or the recipients, that have support of their own.
 * An attacker's request gains nothing from the honest ones beside it. */
#pragma once

#include "review/widen/widening_test.h"

struct reach {
    bool is_pattern;      /* all that the entry of `eligible` allows */
    GHashTable *listed;   /* otherwise these texts, which are the candidate's */
    GPtrArray *admitted;  /* the asks that speak for either */
    GHashTable *findings; /* struct finding, by text, of the targets that were tried alone */
    struct finding rest;  /* of all the others together */
};

/* `asks` holds some of the candidate's, as `const struct ask *`. */
void reach_find(struct reach *reach, const struct court *court, const struct candidate *candidate,
                enum side side, const GPtrArray *asks);
void reach_clear(struct reach *reach);

bool reach_admits(const struct reach *reach, const char *text);
const struct finding *reach_finding(const struct reach *reach, const char *text);

/* How many targets were asked for in enough runs to be tried alone. */
uint64_t reach_count_trials(const struct candidate *candidate, enum side side);
