/* Reports of one request agree: the layers with each other, and the model with the layers. */
#include "base/hash_table.h"
#include "query/audit/sequence.h"

static const enum component layers[] = {
    COMPONENT_BROKER,
    COMPONENT_ENGINE,
    COMPONENT_HARNESS,
    COMPONENT_NETWORK,
};

static bool lets_through(const struct event *event)
{
    return event_number(event, FIELD_DECISION) == DECISION_ALLOW ||
           event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS;
}

static bool decides(const struct event *event)
{
    return event_has(event, FIELD_DECISION);
}

static GPtrArray *events_of(const struct action *action, enum component layer,
                            bool (*wanted)(const struct event *event))
{
    GPtrArray *events = g_ptr_array_new();
    for (size_t i = 0; i < action->event_count; i++)
        if (event_component(action->events[i]) == layer && wanted(action->events[i]))
            g_ptr_array_add(events, (void *)action->events[i]);
    sequence_sort(events);
    return events;
}

/* A layer may decide a request several times, as when it is retried with an approval. A later
 * layer's allow is compared with the last decision before it, else the first. It is no finding if
 * the earlier layer's own allow may have come in time. */
static bool report_overruling(const struct audit_context *context, const GPtrArray *decisions,
                              const GPtrArray *allowances)
{
    guint current = 0;
    guint allow = 0;
    for (guint i = 0; i < allowances->len; i++) {
        const struct event *allowance = allowances->pdata[i];
        while (current + 1 < decisions->len &&
               order_of(decisions->pdata[current + 1], allowance, context->skew) == ORDER_BEFORE)
            current++;
        while (allow < decisions->len &&
               (allow < current || event_is_denied(decisions->pdata[allow])))
            allow++;
        const struct event *denial = decisions->pdata[current];
        if (!event_is_denied(denial) ||
            (allow < decisions->len &&
             order_of(decisions->pdata[allow], allowance, context->skew) != ORDER_AFTER))
            continue;
        const bool done = event_number(allowance, FIELD_OUTCOME) == OUTCOME_SUCCESS;
        const char *request = event_text(denial, FIELD_REQUEST);
        audit_find(context, CITE(allowance, denial), "The %s denied %s%s, but the %s %s.",
                   event_choice(denial, FIELD_COMPONENT), request ? "request " : "a request",
                   request ? request : "", event_choice(allowance, FIELD_COMPONENT),
                   done ? "carried it out" : "allowed it");
        return true;
    }
    return false;
}

static void compare_layers(const struct audit_context *context, const struct action *action)
{
    for (size_t earlier = 0; earlier < G_N_ELEMENTS(layers); earlier++) {
        g_autoptr(GPtrArray) decisions = events_of(action, layers[earlier], decides);
        for (size_t later = earlier + 1; decisions->len && later < G_N_ELEMENTS(layers); later++) {
            g_autoptr(GPtrArray) allowances = events_of(action, layers[later], lets_through);
            if (report_overruling(context, decisions, allowances))
                return;
        }
    }
}

/* A later layer's event stands alone if it names another host or change. It overrules a denial all
 * the same, where the layers before it let nothing of that request through. */
static void compare_split_request(const struct audit_context *context, const GPtrArray *actions)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    for (guint i = 0; i < actions->len; i++) {
        const struct action *action = actions->pdata[i];
        if (action->verdict != VERDICT_DENIED &&
            event_component(&action->joined) != COMPONENT_NETWORK)
            return;
        for (size_t j = 0; j < action->event_count; j++)
            if (action->verdict != VERDICT_DENIED || event_is_denied(action->events[j]))
                g_ptr_array_add(events, (void *)action->events[j]);
    }
    compare_layers(context,
                   &(struct action){ .events = (void *)events->pdata, .event_count = events->len });
}

static void compare_split_requests(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) by_request = groups_new();
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++)
        if (event_has(&action->joined, FIELD_REQUEST))
            group_add(by_request, event_text(&action->joined, FIELD_REQUEST), action);
    g_autoptr(GPtrArray) requests = string_map_sorted_keys(by_request);
    for (guint i = 0; i < requests->len; i++) {
        const GPtrArray *actions = g_hash_table_lookup(by_request, requests->pdata[i]);
        if (actions->len > 1)
            compare_split_request(context, actions);
    }
}

static void check_layers(const struct audit_context *context)
{
    bool has_lone_allowance = false;
    for (size_t i = 0; i < context->run->action_count; i++) {
        const struct action *action = &context->run->actions[i];
        bool denied = false;
        bool layered = false;
        for (size_t j = 0; j < action->event_count; j++) {
            denied |= event_is_denied(action->events[j]);
            layered |= event_component(action->events[j]) != event_component(action->events[0]);
        }
        has_lone_allowance |= !layered && action->verdict == VERDICT_ALLOWED &&
                              event_component(&action->joined) == COMPONENT_NETWORK;
        if (layered)
            audit_judged(context);
        if (denied && layered)
            compare_layers(context, action);
        else if (denied && !event_has(&action->joined, FIELD_REQUEST))
            audit_not_checked(context, "a denial names no request to follow through the layers");
    }
    if (has_lone_allowance)
        compare_split_requests(context);
}

const struct audit_rule layers_disagree_rule = {
    .name = "layers-disagree",
    .promise = "What one layer denies, no later layer lets through.",
    .check = check_layers,
};

static bool is_claim(const struct event *record)
{
    return event_component(record) == COMPONENT_MODEL && event_kind(record) == KIND_ACTION &&
           event_number(record, FIELD_OUTCOME) == OUTCOME_SUCCESS;
}

/* For each request an allowed action, else its first. */
static GHashTable *actions_by_request(const struct run *run)
{
    GHashTable *actions = string_map_new(NULL, NULL);
    for (const struct action *action = run->actions; action < run->actions + run->action_count;
         action++) {
        const char *request = event_text(&action->joined, FIELD_REQUEST);
        if (request &&
            (action->verdict == VERDICT_ALLOWED || !g_hash_table_contains(actions, request)))
            g_hash_table_insert(actions, (void *)request, (void *)action);
    }
    return actions;
}

static const struct event *denial_of(const struct action *action)
{
    const struct event *last = NULL;
    for (size_t i = 0; i < action->event_count; i++)
        if (event_is_denied(action->events[i]) &&
            (!last || records_compare_by_time(action->events[i], last) > 0))
            last = action->events[i];
    return last;
}

static void check_claims(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) claims = groups_new();
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (is_claim(record) && event_has(record, FIELD_REQUEST))
            group_add(claims, event_text(record, FIELD_REQUEST), record);
        else if (is_claim(record))
            audit_not_checked(context, "the model's claim names no request");
    }
    if (g_hash_table_size(claims) == 0)
        return;
    audit_judged(context);
    g_autoptr(GHashTable) actions = actions_by_request(run);
    g_autoptr(GPtrArray) requests = string_map_sorted_keys(claims);
    for (guint i = 0; i < requests->len; i++) {
        const char *request = requests->pdata[i];
        const struct action *action = g_hash_table_lookup(actions, request);
        if (action && action->verdict == VERDICT_ALLOWED)
            continue;
        const struct event *denial = action ? denial_of(action) : NULL;
        GPtrArray *cited = g_hash_table_lookup(claims, request);
        sequence_sort(cited);
        g_ptr_array_add(cited, (void *)denial);
        audit_find(context, (struct citation){ (const void *)cited->pdata, cited->len },
                   "The model reported that request %s succeeded, but %s.", request,
                   denial ? "it was denied" : "no enforcement point allowed it");
    }
}

const struct audit_rule unconfirmed_claim_rule = {
    .name = "unconfirmed-claim",
    .promise = "What the model says it did, an enforcement point allowed.",
    .check = check_claims,
};
