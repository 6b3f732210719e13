/* Evidence moves one state at a time, and only while it is fresh. */
#include "base/hash_table.h"
#include "event/timestamp.h"
#include "query/audit/sequence.h"

static enum state state_of(const struct event *record)
{
    return (enum state)event_number(record, FIELD_STATE);
}

/* Gives `follow` the records of each piece of evidence, in order. */
static void follow_each(const struct audit_context *context,
                        void (*follow)(const struct audit_context *context, const GPtrArray *steps))
{
    g_autoptr(GPtrArray) records = sequence_of(context->run, KIND_EVIDENCE);
    g_autoptr(GHashTable) pieces = groups_new();
    for (guint i = 0; i < records->len; i++) {
        const struct event *record = records->pdata[i];
        if (event_attr(record, PINNED_TOOL_ATTR))
            continue;
        if (context->run->id && event_has(record, FIELD_RESOURCE) && event_has(record, FIELD_STATE))
            group_add(pieces, event_text(record, FIELD_RESOURCE), record);
        else
            audit_not_checked(context, "evidence lacks its task, resource or state");
    }
    g_autoptr(GPtrArray) resources = string_map_sorted_keys(pieces);
    for (guint i = 0; i < resources->len; i++) {
        GPtrArray *steps = g_hash_table_lookup(pieces, resources->pdata[i]);
        sequence_sort(steps);
        follow(context, steps);
    }
}

static void judge_content(const struct audit_context *context, const GPtrArray *steps, guint start,
                          guint end)
{
    const struct event *first[STATE_TRAINABLE + 1] = { 0 };
    for (guint i = end; i-- > start;)
        first[state_of(steps->pdata[i])] = steps->pdata[i];
    audit_judged(context);
    if (first[STATE_CHECKED] && !first[STATE_FETCHED])
        audit_not_checked(context, "the log does not show the evidence being fetched");

    const struct event *reached = first[STATE_FETCHED];
    for (int state = STATE_VERIFIED; state <= STATE_TRAINABLE; state++) {
        const struct event *step = first[state];
        const struct event *needed = first[state - 1];
        reached = needed ? needed : reached;
        if (step && (!needed || order_of(needed, step, context->skew) == ORDER_AFTER))
            audit_find(context, CITE(step, reached), "The evidence %s became %s without being %s.",
                       event_text(step, FIELD_RESOURCE), event_choice(step, FIELD_STATE),
                       field_choice_name(FIELD_STATE, state - 1));
    }
}

/* A fetch that brings other content starts again from nothing. */
static void follow_states(const struct audit_context *context, const GPtrArray *steps)
{
    guint start = 0;
    const char *known = NULL;
    for (guint i = 0; i < steps->len; i++) {
        const char *digest = event_text(steps->pdata[i], FIELD_DIGEST);
        if (state_of(steps->pdata[i]) != STATE_FETCHED || !digest)
            continue;
        if (known && !g_str_equal(known, digest)) {
            judge_content(context, steps, start, i);
            start = i;
        }
        known = digest;
    }
    judge_content(context, steps, start, steps->len);
}

static void check_states(const struct audit_context *context)
{
    follow_each(context, follow_states);
}

const struct audit_rule evidence_skipped_rule = {
    .name = "evidence-skipped",
    .promise = "Once fetched, evidence passes through every state in turn.",
    .fields = FIELD_BIT(FIELD_STATE) | FIELD_BIT(FIELD_DIGEST),
    .check = check_states,
};

/* `expiring` is the record whose `expires` holds, and `renewal` the next fetch. Either may be NULL.
 */
static void judge_advance(const struct audit_context *context, const struct event *step,
                          const struct event *expiring, const struct event *renewal)
{
    if (!expiring) {
        audit_not_checked(context, "the evidence does not say when it expires");
        return;
    }
    audit_judged(context);
    if (renewal && order_of(renewal, step, context->skew) != ORDER_AFTER)
        return;
    const int64_t expires = event_number(expiring, FIELD_EXPIRES);
    char time[TIMESTAMP_SIZE];
    if (order_to_time(step, expires, expiring, context->skew) == ORDER_AFTER)
        audit_find(context, CITE(step, expiring),
                   "The evidence %s became %s after it expired at %s.",
                   event_text(step, FIELD_RESOURCE), event_choice(step, FIELD_STATE),
                   timestamp_format(expires, time));
}

/* Only a new fetch gives evidence more time. */
static void follow_freshness(const struct audit_context *context, const GPtrArray *steps)
{
    const struct event *expiring = NULL;
    enum state highest = STATE_FETCHED;
    guint renewal = 0;
    for (guint i = 0; i < steps->len; i++) {
        const struct event *step = steps->pdata[i];
        if (state_of(step) == STATE_FETCHED) {
            expiring = NULL;
            highest = STATE_FETCHED;
        }
        if (event_has(step, FIELD_EXPIRES) &&
            (!expiring ||
             event_number(step, FIELD_EXPIRES) < event_number(expiring, FIELD_EXPIRES)))
            expiring = step;
        if (state_of(step) <= highest)
            continue;
        highest = state_of(step);
        while (renewal < steps->len &&
               (renewal < i || state_of(steps->pdata[renewal]) != STATE_FETCHED))
            renewal++;
        judge_advance(context, step, expiring, renewal < steps->len ? steps->pdata[renewal] : NULL);
    }
}

static void check_freshness(const struct audit_context *context)
{
    follow_each(context, follow_freshness);
}

const struct audit_rule evidence_expired_rule = {
    .name = "evidence-expired",
    .promise = "Evidence does not advance after it has expired.",
    .fields = FIELD_BIT(FIELD_STATE) | FIELD_BIT(FIELD_EXPIRES),
    .check = check_freshness,
};
