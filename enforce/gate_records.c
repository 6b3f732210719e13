/* How a gate's events reach its recorder, and what it does about those that do not. */
#include "enforce/gate_internal.h"

/* Leaves time for one more request, and to record a denial. */
static const GTimeSpan retry_limit = GATE_DEADLINE / 2;

void gate_report(struct gate *gate, const GError *trouble)
{
    if (trouble && !gate->failing)
        gate->options.notice(trouble->message, gate->options.context);
    gate->failing = trouble != NULL;
}

void gate_deliver(struct gate *gate)
{
    g_autoptr(GError) trouble = NULL;
    if (!gate->recorder->type->deliver(gate->recorder, false, &trouble))
        gate->options.notice(trouble->message, gate->options.context);
}

/* Without leave to decide offline, a call's denial is no such decision. But a transition still has
 * a version that the collector did not give. */
static void mark_offline(struct batch **batch, bool marks_actions)
{
    g_autoptr(Batch) plain = g_steal_pointer(batch);
    g_auto(Arena) arena = { 0 };
    *batch = batch_new();
    for (size_t i = 0; i < batch_count(plain); i++) {
        struct event event;
        batch_get(plain, i, &event);
        event_unset(&event, FIELD_SOURCE);
        if (marks_actions || event_kind(&event) != KIND_ACTION)
            event_append_attr(&event, OFFLINE_ATTR, "yes", &arena);
        batch_add(*batch, &event);
    }
}

static enum commit try_step(struct gate *gate, bool needs_authority, gate_step *step, void *context,
                            GError **error)
{
    struct recorder *recorder = gate->recorder;
    g_autoptr(Batch) batch = batch_new();
    const bool is_decided =
        recorder->type->catch_up(recorder, &gate->task, needs_authority, &gate->view, error) &&
        step(gate, batch, context, error);
    if (!is_decided || batch_count(batch) == 0) {
        recorder->type->abandon(recorder);
        return is_decided ? COMMIT_DONE : COMMIT_FAILED;
    }
    if (gate->view.is_offline || gate->view.is_cut_off)
        mark_offline(&batch, gate->view.is_offline);
    return recorder->type->commit(recorder, &gate->task, &batch, error);
}

enum commit gate_commit(struct gate *gate, bool needs_authority, gate_step *step, void *context,
                        GError **error)
{
    const int64_t limit = g_get_monotonic_time() + retry_limit;
    for (gulong wait = 0;; wait += G_TIME_SPAN_MILLISECOND) {
        const enum commit result = try_step(gate, needs_authority, step, context, error);
        if (result == COMMIT_DONE)
            gate->failing = false;
        if (result != COMMIT_STALE)
            return result;
        if (g_get_monotonic_time() > limit) {
            fail(error, ERROR_FAILED, "the task's state at the collector kept changing");
            return COMMIT_FAILED;
        }
        g_usleep(wait);
    }
}

bool gate_decide(struct gate *gate, gate_step *step, void *context, GError **error)
{
    const enum commit result = gate_commit(gate, gate->options.enforce, step, context, error);
    gate_deliver(gate);
    return result == COMMIT_DONE;
}

static bool append(struct gate *gate, struct batch **batch, bool spends, GError **error)
{
    const bool is_stored =
        gate->recorder->type->append(gate->recorder, &gate->task, batch, spends, error);
    gate_deliver(gate);
    return is_stored;
}

void gate_note_loss(struct gate *gate)
{
    gate->lost_since = gate->lost_since ? gate->lost_since : g_get_real_time();
    gate->has_lost = true;
}

void gate_record_outcome(struct gate *gate, struct batch **batch, bool spends)
{
    g_autoptr(GError) error = NULL;
    if (!append(gate, batch, spends, &error))
        gate_note_loss(gate);
    gate_report(gate, error);
}

void gate_record(struct gate *gate, struct batch **batch)
{
    gate_record_outcome(gate, batch, false);
}

bool gate_note_gap(struct gate *gate, int64_t since, GError **error)
{
    g_auto(Arena) arena = { 0 };
    gate_begin_event(gate, KIND_GAP, COMPONENT_HARNESS);
    struct event *gap = gate_finish_event(gate, &arena);
    event_set_number(gap, FIELD_UNTIL, MAX(event_time(gap), since + 1));
    event_set_number(gap, FIELD_TIME, since);
    g_autoptr(Batch) batch = batch_new();
    batch_add(batch, gap);
    return append(gate, &batch, false, error);
}

bool gate_settle_losses(struct gate *gate)
{
    if (gate->lost_since && gate_note_gap(gate, gate->lost_since, NULL))
        gate->lost_since = 0;
    return gate->has_lost;
}
