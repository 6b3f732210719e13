/* The calls that a harness or the engine denied for want of an approval, and how each stands now.
 * An agent retries under new request ids, so a call is known by its task and its `params`. Records
 * are taken in log order, whatever their clocks say. */
#pragma once

#include "query/approvals/task_states.h"

enum call_standing {
    CALL_WAITS,
    CALL_IS_APPROVED, /* and may still run on that */
    CALL_HAS_LAPSED,  /* its approval went unused, and the agent has not asked again */
    CALL_IS_REFUSED,
    CALL_HAS_RUN,
    CALL_IS_TOO_LATE, /* its task does not run */
};

/* What the denials say of each thing that the call touches. */
#define CALL_PART_FIELDS                                                      \
    (SHELL_PART_FIELDS | FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_RULE) | \
     FIELD_BIT(FIELD_ATTRS))

/* What else they say of it. `params` covers these, so they are the same in each attempt. */
#define CALL_DETAIL_FIELDS (FIELD_BIT(FIELD_RECORDS) | FIELD_BIT(FIELD_CLASSIFICATION))

struct call_request {
    const char *id;
    uint64_t first_denial; /* its index */
};

/* All but the first two members are about the denials since the call last ran. */
struct denied_call {
    const struct known_task *task;
    const char *params;
    enum call_standing standing;
    const struct event *answer; /* that gives it that standing, or NULL */
    GArray *requests;           /* of struct call_request, in log order; never empty */
    GPtrArray *parts;           /* events with the fields above, no two alike */
    uint64_t attempts;
    int64_t first_time;
    bool is_selected; /* one of the denials matches the filter */
    struct last_denial {
        uint64_t index;
        int64_t time;
        int64_t bytes;        /* of the arguments; negative if unknown */
        int64_t clock_offset; /* how far its harness's clock is ahead of the log's, or 0 */
        int64_t ratchet;
        enum component component;
        const char *actor, *principal; /* either may be NULL */
        bool is_offline;
    } last;
};

/* Zeroed to start. */
typedef struct denied_calls {
    GPtrArray *list;  /* of struct denied_call, in the order of their first denials */
    uint64_t unbound; /* denials in those tasks that lack a request or `params` */
    struct task_states tasks;
    struct arena memory;
} DeniedCalls;

/* Finds the calls of which some denial, however old, matches the filter. It narrows the filter to
 * such denials. `now` is by the log's clock. */
MUST_CHECK bool denied_calls_find(struct denied_calls *calls, struct history *history,
                                  struct filter *filter, enum task_choice choice, int64_t now,
                                  GError **error);
void denied_calls_clear(struct denied_calls *calls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeniedCalls, denied_calls_clear)

/* NULL if no denial since the call last ran has this id. */
const struct call_request *denied_call_request(const struct denied_call *call, const char *id);

/* The approvals on which it could run now, as approvals_usable(). */
GPtrArray *denied_call_approvals(const struct denied_call *call, int64_t now);
