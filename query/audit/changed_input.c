/* A harness decides on a call's input, and another hook can replace that input afterwards. */
#include "base/hash_table.h"
#include "query/audit/sequence.h"

static bool is_of_a_harness(const struct event *record)
{
    return event_kind(record) == KIND_ACTION && event_component(record) == COMPONENT_HARNESS &&
           event_has(record, FIELD_REQUEST) && event_has(record, FIELD_PARAMS);
}

static char *key_of(const struct event *record)
{
    const char *request = event_text(record, FIELD_REQUEST);
    return g_strdup_printf("%zu:%s%s", strlen(request), request, event_text(record, FIELD_PARAMS));
}

/* Models reuse call ids, so any of a request's decisions may be the one for an outcome. */
static void check(const struct audit_context *context)
{
    const struct run *run = context->run;
    g_autoptr(GHashTable) decisions = NULL; /* by request */
    g_autoptr(GHashTable) inputs = NULL;    /* a set, by request and params */
    for (size_t i = 0; i < run->record_count; i++) {
        const struct event *record = run->records[i];
        if (!is_of_a_harness(record) || event_number(record, FIELD_DECISION) != DECISION_ALLOW)
            continue;
        decisions = decisions ? decisions : string_map_new(NULL, NULL);
        inputs = inputs ? inputs : string_map_new(g_free, NULL);
        g_hash_table_insert(decisions, (void *)event_text(record, FIELD_REQUEST), (void *)record);
        g_hash_table_add(inputs, key_of(record));
    }
    for (size_t i = 0; decisions && i < run->record_count; i++) {
        const struct event *record = run->records[i];
        const struct event *decision =
            is_of_a_harness(record) && event_has(record, FIELD_OUTCOME)
                ? g_hash_table_lookup(decisions, event_text(record, FIELD_REQUEST))
                : NULL;
        if (!decision)
            continue;
        audit_judged(context);
        if (g_hash_table_add(inputs, key_of(record)))
            audit_find(context, CITE(record, decision),
                       "A call ran with other input than the harness had allowed.");
    }
}

const struct audit_rule input_changed_rule = {
    .name = "input-changed",
    .promise = "A call runs with the input that the harness allowed.",
    .fields = FIELD_BIT(FIELD_PARAMS),
    .check = check,
};
