/* One task and the tasks below it, in order of time: a step for each action, and for each record
 * that is not part of one. What the model said of a request, and its approvals, are part of it. */
#pragma once

#include "base/bytes.h"
#include "query/coverage/truncations.h"
#include "query/investigate/failures.h"
#include "query/runs/action_traits.h"

struct timeline_task {
    const char *id, *parent, *tenant, *principal, *actor, *template; /* all but id may be NULL */
    int64_t template_version;                                        /* negative when unknown */
    bool claimed;                                                    /* its principal */
    bool has_start, has_end;
    bool is_imported; /* its start */
    int64_t started, ended;
    struct period period; /* as run_period() */
    enum outcome outcome;
    const char *stopped_by;              /* or NULL */
    uint64_t allowed, denied, undecided; /* its own calls */
    struct failures failures;            /* among the allowed */
    struct caveat_counts caveats;
    size_t depth; /* 0 for the task that was asked for */
};

/* One of the records that make up an action's step. */
struct part {
    struct bytes row; /* see part_record() */
    struct part *next;
};

/* An agent's span is two steps, of the same record. */
enum span_edge {
    SPAN_START = -1,
    SPAN_NONE,
    SPAN_END,
};

struct step {
    const struct timeline_task *task;
    int64_t time;
    struct bytes row; /* see step_record() */
    bool is_action;
    enum span_edge edge;
    enum verdict verdict; /* of an action */
    uint16_t components;  /* that reported it: bit n for component n */
    const uint64_t
        *indexes; /* of its records, without the model's and the approvals of an action */
    size_t index_count;
    struct part *parts; /* of an action: all its records, in order of time */
    /* The actions of a shell call: the first, which is NULL in itself, and the next. */
    const struct step *call, *next_part;
    bool has_expiry; /* of evidence: its own, else the one that it was last given */
    int64_t expires;
};

struct timeline {
    GPtrArray *tasks; /* of struct timeline_task; a parent comes before its children */
    GPtrArray *steps; /* of struct step */
    struct truncations truncations;
    struct arena memory;
};

/* Start with `g_auto(Timeline) timeline = { 0 };`. Where several tenants have such a task, each in
 * which a record matches the filter is at depth 0. */
MUST_CHECK bool timeline_compute(struct timeline *timeline, struct history *history,
                                 const char *task, const struct filter *filter, GError **error);
void timeline_clear(struct timeline *timeline);

typedef struct timeline Timeline;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timeline, timeline_clear)

/* The sums of its tasks' counts. */
struct caveat_counts timeline_caveats(const struct timeline *timeline);

/* The attributed record, or an action's joined one. Its strings last as long as the timeline. */
void step_record(const struct step *step, struct event *record);
void part_record(const struct part *part, struct event *record);

/* Whether this is evidence that reached its state after it had expired. */
static inline bool step_is_past_expiry(const struct step *step)
{
    return step->has_expiry && step->time > step->expires;
}
