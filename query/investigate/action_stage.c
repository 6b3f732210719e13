#include "query/investigate/action_stage.h"

#include "base/hash_table.h"

#define DECISION_FIELDS                                                            \
    (FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_REASON) | FIELD_BIT(FIELD_RULE) | \
     FIELD_BIT(FIELD_SCOPE_REQUESTED) | FIELD_BIT(FIELD_SCOPE_RESOLVED))
#define HOP_FIELDS (FIELD_BIT(FIELD_ADDRESS) | FIELD_BIT(FIELD_REDIRECT_FROM))
#define ANSWER_FIELDS                                                             \
    (FIELD_BIT(FIELD_OUTCOME) | VOLUME_FIELDS | FIELD_BIT(FIELD_CLASSIFICATION) | \
     FIELD_BIT(FIELD_SCOPE_RETURNED))
#define PROPOSAL_FIELDS                                                                   \
    (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_EFFECT) |       \
     FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_DECISION) | \
     FIELD_BIT(FIELD_OUTCOME) | FIELD_BIT(FIELD_PARAMS))
#define APPROVAL_FIELDS                                                                \
    (FIELD_BIT(FIELD_APPROVER) | FIELD_BIT(FIELD_DECISION) | FIELD_BIT(FIELD_PARAMS) | \
     FIELD_BIT(FIELD_EXPIRES) | FIELD_BIT(FIELD_CLAIMED))

const struct action_stage_row action_stages[STAGE_COUNT] = {
    [STAGE_PROPOSED] = { "proposed", 0, PROPOSAL_FIELDS },
    [STAGE_DECIDED] = { "decided", DECISION_FIELDS,
                        DECISION_FIELDS | FIELD_BIT(FIELD_RATCHET) | FIELD_BIT(FIELD_PARAMS) },
    [STAGE_CONFIRMED] = { "confirmed", 0, APPROVAL_FIELDS },
    [STAGE_REACHED] = { "reached", HOP_FIELDS, HOP_FIELDS | FIELD_BIT(FIELD_RESOURCE) },
    [STAGE_ANSWERED] = { "answered", ANSWER_FIELDS, ANSWER_FIELDS },
};

static bool is_layer_event(const struct event *record)
{
    return event_is_reported(record, KIND_ACTION);
}

bool action_stage_is_in(enum action_stage stage, const struct event *record)
{
    if (stage == STAGE_ANSWERED && event_is_denied(record) && event_attr(record, AUTHZEN_ATTR))
        return false;
    if (is_layer_event(record))
        return (record->present & action_stages[stage].indicators) ||
               (stage == STAGE_DECIDED &&
                (event_attr(record, ASKED_ATTR) || event_attr(record, WOULD_DENY_ATTR)));
    return stage == (event_component(record) == COMPONENT_MODEL ? STAGE_PROPOSED : STAGE_CONFIRMED);
}

/* A scope that redaction makes impossible to compare counts as resolved, not as wider. */
static bool is_resolved(const struct event *resolver, const char *scope)
{
    FOR_EACH_ITEM(pattern, resolver, FIELD_SCOPE_RESOLVED) {
        const enum glob_syntax syntax = strchr(pattern, '/') ? GLOB_PATH : GLOB_TEXT;
        if (g_str_equal(pattern, scope) ||
            (strchr(pattern, '*') &&
             glob_match(text_part_of(pattern), syntax, text_part_of(scope)) != MATCH_NO))
            return true;
    }
    return false;
}

static void find_wider(const struct step *step, const struct event *resolver, GPtrArray *wider)
{
    g_autoptr(GHashTable) seen = string_map_new(NULL, NULL);
    for (const struct part *part = step->parts; part; part = part->next) {
        struct event record;
        part_record(part, &record);
        if (!is_layer_event(&record))
            continue;
        FOR_EACH_ITEM(scope, &record, FIELD_SCOPE_RETURNED)
            if (g_hash_table_add(seen, (gpointer)scope) && !is_resolved(resolver, scope))
                g_ptr_array_add(wider, (gpointer)scope);
    }
}

struct call_details call_details_of(const struct step *step)
{
    struct call_details details = { .wider = g_ptr_array_new() };
    struct event resolver; /* the engine's latest record of the scope, else any layer's */
    event_init(&resolver);
    const bool has_passed = step->verdict == VERDICT_ALLOWED;
    for (const struct part *part = step->parts; part; part = part->next) {
        struct event record;
        part_record(part, &record);
        if (!is_layer_event(&record))
            continue;
        const char *params = event_text(&record, FIELD_PARAMS);
        if (has_passed && event_refuses(&record))
            params = NULL; /* an attempt under the same id, which came to nothing */
        if (!details.params)
            details.params = params;
        else if (params && !details.other_params && !g_str_equal(params, details.params))
            details.other_params = params;
        if (event_has(&record, FIELD_SCOPE_RESOLVED) &&
            (event_component(&record) == COMPONENT_ENGINE ||
             event_component(&resolver) != COMPONENT_ENGINE))
            part_record(part, &resolver);
    }
    if (resolver.present)
        find_wider(step, &resolver, details.wider);
    return details;
}

void call_details_clear(struct call_details *details)
{
    g_clear_pointer(&details->wider, g_ptr_array_unref);
}

enum match call_details_match_params(const struct call_details *details,
                                     const struct event *approval)
{
    const char *approved = event_text(approval, FIELD_PARAMS);
    if (!approved || !details->params)
        return MATCH_UNKNOWN;
    return !details->other_params && g_str_equal(approved, details->params) ? MATCH_YES : MATCH_NO;
}
