/* Tells, as a task's events arrive, whether each begins an action or reports one that is known.
 * actions_join() does that in hindsight. This is stricter: a repeated decision is another action,
 * since a point that has allowed a call cannot know that it will not run. */
#pragma once

#include "event/resource_key.h"
#include "policy/grant.h"

enum {
    REPORTERS_MAX = 4 /* of one action */
};

/* The keys of what an event names; 0 where it names nothing. */
struct action_names {
    uint64_t operation, resource, recipient, command, host;
    enum effect effect;
};

/* A component and source that reported an action. */
struct reporter {
    uint64_t source;
    const char *charged; /* the id of the grant whose budget its report spent, or NULL */
    enum component component;
    bool has_grant; /* with or without a budget */
    bool has_rule, has_decided, has_settled;
};

struct known_action {
    struct action_names names;
    struct amounts amounts; /* the largest that it was reported with */
    uint32_t call;
    bool is_denied;
    uint8_t reporter_count;
    struct reporter reporters[REPORTERS_MAX];
};

/* The actions that share one `request`. */
struct request_history {
    GArray *actions; /* of struct known_action */
    /* A harness measures only the first event of a call: the arguments as `bytes_out` when it
     * decides, and the result as `bytes_in` afterwards. These are of its latest call. */
    uint32_t call;
    int64_t call_bytes;
    bool is_result;
};

struct request_history *request_history_new(void);
struct request_history *request_history_copy(const struct request_history *history);
void request_history_free(struct request_history *history);

/* Where an event belongs. The pointers last until the history's next event. */
struct placement {
    struct known_action *action;
    struct reporter *reporter;
    bool is_result; /* it is a harness's report of a call that has run */
};

/* Takes the request's next `action` event, at a cost that does not grow with the history. One that
 * `is_proposed` has yet to be decided, and counts as allowed by a grant. */
struct placement request_history_add(struct request_history *history, const struct event *event,
                                     bool is_proposed);

bool known_action_is_charged(const struct known_action *action, const char *grant);

/* Whether the harness charged it for any action of its latest call. */
bool request_history_call_is_charged(const struct request_history *history, const char *grant);
