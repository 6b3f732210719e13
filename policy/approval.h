/* People's answers to a task's requests, and whether one of them is a valid approval of a use. */
#pragma once

#include "policy/moment.h"

/* Besides `attrs`. */
#define APPROVAL_FIELDS                                                    \
    (ORDER_FIELDS | FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_DECISION) | \
     FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_EXPIRES))

/* On an answer from `allow` or `refuse`: the index of the denial that it answers. */
#define ANSWERS_ATTR "answers"

/* On an answer or a stop: the account that recorded it, and the person's reason. */
#define OS_USER_ATTR "os_user"
#define WHY_ATTR "why"

/* On an answer: by how many seconds the harness's clock was ahead of the answer's own. */
#define HARNESS_CLOCK_ATTR "harness_clock"

/* Agents reuse request ids. An answer to a denial says nothing of the request's other calls, while
 * any other answer is about them all. `params` may be NULL. */
bool answer_concerns(const struct event *answer, const char *params);

/* Whether it allows a call, but came with a harness's token. Those who enforce do not obey it. */
static inline bool approval_is_claimed(const struct event *record)
{
    return !event_is_denied(record) &&
           event_list_has(record, FIELD_CLAIMED, fields[FIELD_APPROVER].name);
}

/* Zeroed to start. It borrows the records, which must come in log order. */
struct approvals {
    GHashTable *by_request; /* NULL until there is an answer, as are the others */
    GHashTable *by_params;
    GHashTable *last_uses; /* of a harness, by `params` */
};

void approvals_add_answer(struct approvals *approvals, const struct event *answer);

/* Whether this is a harness or the engine allowing a request that has been answered. Other actions
 * change nothing here. */
bool approvals_depend_on(const struct approvals *approvals, const struct event *action);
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
    enum component component;
    const char *params;   /* or NULL */
    const bool *is_spent; /* for each answer; NULL if none is */
};

struct approval_match {
    enum approval_fit fit;
    const struct event *approval; /* NULL with FIT_NONE */
    size_t position;              /* of that among the answers */
    const struct event *refusal;  /* the last before the use, or NULL */
};

/* The answer that fits best, and of those the one that expires first. `answers` may be NULL. */
struct approval_match approval_match(const GPtrArray *answers, const struct approval_use *use);

/* The approvals that let a harness or the engine run a call with these parameters now, in log
 * order. Only a request's latest answer counts. Neither can wait for the outcome, so each spends
 * all the approvals that a request has when it allows the call. The caller frees the array. */
GPtrArray *approvals_usable(const struct approvals *approvals, enum component component,
                            const char *params, int64_t now);

/* The request of the first of those, or NULL. The call spends it by being recorded under it. */
const char *approvals_find_unspent(const struct approvals *approvals, enum component component,
                                   const char *params, int64_t now);

/* In a harness's `params`, it may follow the digest of the call, before one of where that led. */
#define PARAMS_PLACES_MARK "_"

/* The harness's latest decision that spent an approval on this call, wherever it led; or NULL. */
const struct event *approvals_find_spent(const struct approvals *approvals, const char *params);

/* The last answer in the log that names these parameters, or NULL; and whether it is a refusal. */
const struct event *approvals_last_answer(const struct approvals *approvals, const char *params);
bool approvals_refuse(const struct approvals *approvals, const char *params);
