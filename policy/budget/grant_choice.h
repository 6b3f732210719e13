/* Which of several grants that cover a request is charged for it. */
#pragma once

#include "policy/policy_decision.h"

/* What using a grant would take from its budget, from best to worst. */
enum cost {
    COST_FREE, /* it has no budget */
    COST_PAID, /* the action has been charged to it already */
    COST_FITS,
    COST_UNAPPROVED, /* it needs an approval that the action lacked */
    COST_TOO_HIGH,
};

typedef enum cost cost_finder(const struct grant *grant, enum approval_need approval,
                              void *context);

/* Of the grants that the task surely holds, and that surely cover the request: one that can be
 * used, then the one that needs the least approval, then the cheapest, then the first. NULL if
 * there is none, or if the request needs no grant. */
const struct grant *grant_to_charge(const struct ceiling *ceiling, const struct request *request,
                                    struct moment moment, cost_finder *find_cost, void *context);

/* The grant that the event's `rule` names, or NULL unless the task started with it and it may cover
 * the request. Only the point that decided knew all that a match can depend on. */
const struct grant *grant_named_in(const struct ceiling *ceiling, const struct event *event,
                                   const struct request *request);
