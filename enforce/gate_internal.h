/* What the two halves of a gate share: the task's life in gate.c, and its calls in gate_calls.c. */
#pragma once

#include "enforce/gate.h"
#include "enforce/live_task.h"
#include "event/event_builder.h"
#include "store/db/folder.h"

struct gate {
    struct gate_options options;
    struct outbox *outbox;
    struct redactor *redactor;
    struct digester *digester;
    struct event_builder *builder;
    struct aliases *aliases;
    char *task_id; /* as it is stored */
    struct live_task task;
    bool failing; /* trouble is told once, until it is over */
};

/* Takes the lock of G3, and brings the task's state up to date. */
MUST_CHECK struct file_lock *gate_lock(struct gate *gate, GError **error);

/* Fails unless the task's start names the template and principal that the gate was given. */
MUST_CHECK bool gate_check_start(const struct gate *gate, GError **error);

/* Starts an event of the task, timed now and with a new id. */
void gate_begin_event(struct gate *gate, enum kind kind, enum component component);
void gate_set_text(struct gate *gate, enum field_id id, const char *text);

/* The finished event, which lives in the arena. */
struct event *gate_finish_event(struct gate *gate, struct arena *arena);

/* Commits, and delivers. Only an urgent record fails for want of the collector. */
MUST_CHECK bool gate_record(struct gate *gate, struct batch *batch, bool urgent, GError **error);

void gate_report(struct gate *gate, const GError *trouble);
