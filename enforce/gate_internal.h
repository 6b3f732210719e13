/* What the parts of a gate share: the task's life in gate.c, its calls in gate_calls.c and
 * gate_outcomes.c, and recording in gate_records.c. */
#pragma once

#include "enforce/gate.h"
#include "enforce/live_task.h"
#include "event/event_builder.h"
#include "store/db/folder.h"

struct gate {
    struct gate_options options;
    struct recorder *recorder;
    struct redactor *redactor;
    struct digester *digester;
    struct event_builder *builder;
    struct aliases *aliases;
    char *task_id; /* as it is stored */
    struct live_task task;
    struct task_view view; /* of the latest step */
    int64_t lost_since;    /* the start of a gap that is yet to be recorded, or 0 */
    bool has_lost;
    bool failing; /* trouble is told once, until it is over */
};

/* Readies a zeroed gate to describe and judge calls. Only one with a recorder can record them. */
MUST_CHECK bool gate_init(struct gate *gate, const struct gate_options *options,
                          const struct digest_key *key, GError **error);

/* Fails unless the task's start names the template and principal that the gate was given. */
MUST_CHECK bool gate_check_start(const struct gate *gate, GError **error);

/* Starts an event of the task, timed now and with a new id. */
void gate_begin_event(struct gate *gate, enum kind kind, enum component component);
void gate_set_text(struct gate *gate, enum field_id id, const char *text);
void gate_set_attr(struct gate *gate, const char *name, const char *value);

/* Starts the task's task.start, without a version. */
void gate_begin_start(struct gate *gate);

/* The finished event, which lives in the arena. */
struct event *gate_finish_event(struct gate *gate, struct arena *arena);

/* Adds a transition that removes these grants, and its acknowledgement. Returns its version.
 * Without `removes` it lists none. `request` may be NULL. */
int64_t gate_add_transition(struct gate *gate, struct batch *batch, const GPtrArray *removes,
                            const char *request);

/* Adds to the batch what follows from the gate's task as it now stands. It may be called several
 * times. With an obstacle in the gate's `view`, what happened can still be recorded, but nothing
 * may be allowed. */
typedef bool gate_step(struct gate *gate, struct batch *batch, void *context, GError **error);

/* Catches up, runs the step and commits its batch, if it is not empty, until G3 holds. The gate's
 * task then has the batch's starts, transitions and pins. Never COMMIT_STALE. */
enum commit gate_commit(struct gate *gate, bool needs_authority, gate_step *step, void *context,
                        GError **error);

/* The same, with the collector's authority if the gate enforces. It also delivers. */
MUST_CHECK bool gate_decide(struct gate *gate, gate_step *step, void *context, GError **error);

/* For what has happened already, and changes no state. It reports a loss itself. */
void gate_record(struct gate *gate, struct batch **batch);

/* The same, for an outcome. It `spends` if its result counts against a budget. */
void gate_record_outcome(struct gate *gate, struct batch **batch, bool spends);

void gate_note_loss(struct gate *gate);

/* Tells the user of trouble, unless that was the last thing told. NULL says that it is over. */
void gate_report(struct gate *gate, const GError *trouble);
