/* One call as the events that stand for it, and the decision on them. Nothing here records. */
#pragma once

#include "enforce/gate_internal.h"
#include "enforce/links.h"

struct judged_call {
    struct gate *gate;
    const struct tool_call *call; /* our own copy: see shell_places.h */
    guint count;
    struct event **events;       /* one for each target */
    struct call_target *targets; /* likewise */
    char *params;
    const char *placed_params; /* what an approval of it must name */
    bool names_principal;      /* whoever started the task named nobody, or perhaps somebody else */
    const struct linked_folder *linked_folders;
    struct call_decision decision;
    const char *obstacle; /* why it is denied whatever the template says, or NULL */
    struct arena arena;
};

typedef struct judged_call JudgedCall;

/* Its `params`, which the caller frees. */
char *call_params_digest(struct gate *gate, const struct tool_call *call);

/* The first event carries the payload, so that a volume counts once. */
struct judged_call judged_call_open(struct gate *gate, const struct tool_call *call,
                                    struct bytes payload);
/* The same, for a call that has run to its end. */
struct judged_call judged_call_open_done(struct gate *gate, const struct tool_call *call,
                                         struct bytes payload);
void judged_call_clear(struct judged_call *judged);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JudgedCall, judged_call_clear)

/* Adds the names that the call's arguments only may be, which can turn a ratchet. */
void judged_call_add_mentions(struct judged_call *judged);

/* Decides by the gate's task as it now stands, and gives each event its `rule`. A task without a
 * template is bound only by the baselines, unless the gate enforces. `ruled_out` may be NULL. */
void judged_call_decide(struct judged_call *judged, const char *ruled_out);

/* Each event's `rule`, or "". The caller frees the list. */
GStrv judged_call_rules(const struct judged_call *judged);

/* Whether the call may run, and the ratchet then removes a grant. */
bool judged_call_turns_ratchet(const struct judged_call *judged);

/* Whether an event is to be recorded. A place that a shell reaches only if a `cd` fails is judged,
 * but recorded only where that `cd` will fail, or where it is what was denied. */
bool judged_call_shows(const struct judged_call *judged, guint index);

/* Adds those to `events`, with this request and with the effect that the tool's server hints at. */
void judged_call_list(struct judged_call *judged, GPtrArray *events, const char *request);
