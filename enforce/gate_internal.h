/* What the parts of a gate share: the task's life in gate.c, and its calls in gate_calls.c. */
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
    int64_t lost_since; /* the start of a gap that is yet to be recorded, or 0 */
    bool has_lost;
    bool failing;       /* trouble is told once, until it is over */
    bool is_locked_out; /* the last wait for the lock was in vain */
};

/* Readies a zeroed gate to describe and judge calls. Only one with an outbox can record them. */
MUST_CHECK bool gate_init(struct gate *gate, const struct gate_options *options,
                          const struct digest_key *key, GError **error);

/* Takes the lock of G3, and brings the task's state up to date. If the lock is not to be had in
 * time, `*lock` stays NULL: what happened can still be recorded, but no call may be allowed. */
MUST_CHECK bool gate_catch_up(struct gate *gate, struct file_lock **lock, GError **error);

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

/* Commits, and delivers. Only an urgent record fails for want of the collector. */
MUST_CHECK bool gate_record(struct gate *gate, struct batch *batch, bool urgent, GError **error);

void gate_report(struct gate *gate, const GError *trouble);
