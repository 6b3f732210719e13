/* People's answers to a task's requests, and whether one of them is a valid approval of a use. */
#pragma once

#include "policy/moment.h"

#define APPROVAL_FIELDS                                                    \
    (ORDER_FIELDS | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_DECISION) | \
     FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_EXPIRES))

/* Zeroed to start. It borrows the records, which must come in log order. */
struct approvals {
    GHashTable *by_request; /* NULL until there is an answer */
};

void approvals_add_answer(struct approvals *approvals, const struct event *answer);

/* Notes whether this is a harness allowing a request that has been answered. */
void approvals_note_action(struct approvals *approvals, const struct event *action);

/* Call it after the last record, and before any function below. */
void approvals_sort(struct approvals *approvals);
void approvals_clear(struct approvals *approvals);

/* The `approval` events of a request, in order of time; or NULL. `request` may be NULL. */
const GPtrArray *approvals_of(const struct approvals *approvals, const char *request);

/* What the latest of those decided, or DECISION_UNKNOWN. */
enum decision approvals_latest(const struct approvals *approvals, const char *request);

/* How near an approval comes to covering a use, from worst to best. */
enum approval_fit {
    FIT_NONE,
    FIT_REFUSED, /* or withdrawn by a later refusal */
    FIT_LATE,
    FIT_EXPIRED,
    FIT_SPENT,
    FIT_UNBOUND,    /* the approval has no `params` */
    FIT_DIFFERENT,  /* its `params` are not the use's */
    FIT_UNCOMPARED, /* the use has no `params` */
    FIT_EXACT,
};

struct approval_use {
    struct moment allowed;  /* a slow call may outlast its approval */
    struct moment reported; /* the approval must not be later than this */
    const char *params;     /* or NULL */
    const bool *is_spent;   /* for each answer; NULL if none is */
};

struct approval_match {
    enum approval_fit fit;
    const struct event *approval; /* NULL with FIT_NONE */
    size_t position;              /* of that among the answers */
    const struct event *refusal;  /* the last before the use, or NULL */
};

/* The answer that fits best, and of those the one that expires first. `answers` may be NULL. */
struct approval_match approval_match(const GPtrArray *answers, const struct approval_use *use);

/* The request whose approval lets a call with these parameters run now, or NULL. Only a request's
 * latest answer counts. A harness cannot wait for the outcome, so it spends all of a request's
 * approvals when it allows the call. */
const char *approvals_find_unspent(const struct approvals *approvals, const char *params,
                                   int64_t now);

/* The request whose approval a harness last spent on these parameters, or NULL. */
const char *approvals_find_spent(const struct approvals *approvals, const char *params);
