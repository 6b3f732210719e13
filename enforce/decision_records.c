#include "enforce/decision_records.h"

#include "base/bytes.h"

const struct grant *call_decision_rule(const struct call_decision *call,
                                       const struct call_target *target)
{
    if (call->culprit && call->culprit->decision.denial)
        return call->culprit->decision.denial;
    return target->decision.allowed == MATCH_YES ? target->decision.grant : NULL;
}

int64_t transition_fill(struct event *transition, struct event *ack, const struct task_state *task,
                        const GPtrArray *removes, struct arena *arena)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; removes && i < removes->len; i++) {
        const struct grant *grant = removes->pdata[i];
        put_bytes(ids, grant->id, strlen(grant->id) + 1);
    }
    if (ids->len > 0)
        event_set(
            transition, FIELD_GRANTS,
            (struct value){ .text = arena_copy(arena, ids->str, ids->len), .size = ids->len });

    /* The others read the transition from the log before they decide, so none is awaited. */
    const char *own = event_choice(ack, FIELD_COMPONENT);
    const size_t size = strlen(own) + 1;
    event_set(transition, FIELD_AWAITING,
              (struct value){ .text = arena_copy(arena, own, size), .size = size });
    const int64_t version = task->ratchet + 1;
    event_set_number(transition, FIELD_RATCHET, version);
    event_set_number(ack, FIELD_RATCHET, version);
    return version;
}
