/* The harness proper: decides each call of one task, and records it.
 *
 * G1: when enforcing, a call runs only after its decision is durable: at the collector if there is
 *     one, or in the outbox while `offline` allows.
 * G2: a ratchet turns in the same commit as the call that fires it, before that call runs.
 * G3: a decision is committed only if the task's state is still the one that it was made by.
 *
 * A gate belongs to one thread at a time. */
#pragma once

#include "enforce/recorder.h"
#include "event/tools/tools.h"

/* How long a call may wait for its decision. Clients that give up let the call run. */
#define GATE_DEADLINE (8 * G_TIME_SPAN_SECOND)

/* Why a call is denied after any trouble, and what the model is told then. */
#define GATE_TROUBLE "the decision could not be recorded"
#define GATE_TROUBLE_REFUSAL "Denied by aalog (other): " GATE_TROUBLE "."

/* Borrowed for the gate's life. Texts but `task` may be NULL. */
struct gate_options {
    struct outbox_options outbox;
    const char *task, *template, *principal, *actor;
    const char *home, *cwd;  /* absolute; they give a new task its ${home} and ${project} */
    const char *config_file; /* which no call may change */
    bool enforce;
    GTimeSpan offline; /* how long it enforces after its last contact with the collector, or 0 */
    bool can_ask;      /* the client can ask its user before a call runs */
    void (*notice)(const char *message, void *context);
    void *context;
};

typedef struct gate Gate;

MUST_CHECK struct gate *gate_open(const struct gate_options *options, GError **error);
void gate_close(struct gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_close)

/* What a conversation may have read before. Where the log cannot tell, an enforcing gate fires
 * every ratchet rule. */
enum session_origin {
    SESSION_NEW,       /* nothing */
    SESSION_CONTINUED, /* what this task has read */
    SESSION_RESUMED,   /* the same, and it reopens the task if only a harness ended it */
    SESSION_FORKED,    /* what some other task has read */
};

/* Starts the task under the newest template, or joins it under the version that it started with. */
MUST_CHECK bool gate_begin(struct gate *gate, enum session_origin origin, GError **error);

/* Whether the latest step lacked a collector's word, so that it could allow nothing. */
bool gate_is_cut_off(const struct gate *gate);

/* Fails where starting the task would, but records nothing. */
MUST_CHECK bool gate_check_template(struct gate *gate, GError **error);

/* Has what waits in the outbox sent, and reports any trouble with that. */
void gate_deliver(struct gate *gate);

/* Stores a gap for the records that the log would not take, if it now will. Returns whether there
 * have ever been any. */
bool gate_settle_losses(struct gate *gate);

/* Records that calls have gone unrecorded since that time. */
MUST_CHECK bool gate_note_gap(struct gate *gate, int64_t since, GError **error);

/* With `must_exist`, a task that this machine has never heard of is ERROR_USAGE. A broker's end
 * fails unless the collector, if there is one, has taken it. */
MUST_CHECK bool gate_end(struct gate *gate, enum component component, enum outcome outcome,
                         bool must_exist, GError **error);

/* A call that has been decided. */
struct admitted_call {
    char *refusal;  /* what to tell the model; NULL if the call may run */
    char *question; /* else what to ask the user first, or NULL. Only if the gate `can_ask` */
    char *request;
    char *params;     /* of the approval that it spent, or NULL */
    GStrv rules;      /* the grant of each target, or ""; NULL if another process decided */
    int64_t released; /* the ratchet version that its result waited for, or 0 */
    int64_t basis;    /* what gate_basis() gives until the task's rights change again */
};

void admitted_call_clear(struct admitted_call *admitted);

/* `ruled_out` is NULL, or why the call is denied whatever the template says. */
struct admitted_call gate_admit(struct gate *gate, const struct tool_call *call,
                                const char *ruled_out);

/* The same, but the template judges it as a call of this operation, which is not recorded. */
struct admitted_call gate_admit_as(struct gate *gate, const struct tool_call *call,
                                   const char *operation, const char *ruled_out);

/* Stands for the rights that the task has now, but for its budgets. 0 if it is not running, or if
 * that cannot be told. */
int64_t gate_basis(struct gate *gate);

/* Records the outcome. Call it before the result goes to the model. */
void gate_settle(struct gate *gate, const struct tool_call *call,
                 const struct admitted_call *admitted, enum outcome outcome, struct bytes result);

/* Turns the ratchet for what a call turned out to touch, granted or not, if the gate enforces. Call
 * it before the result goes to the model. It fails unless the transition is as durable as a
 * decision must be (G1). `request` may be NULL. */
MUST_CHECK bool gate_turn_ratchet(struct gate *gate, const struct tool_call *call,
                                  const char *request, GError **error);

/* Records that a call did not run, although it was admitted or could not be judged. */
void gate_note_denial(struct gate *gate, const struct tool_call *call, const char *request);
